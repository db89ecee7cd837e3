//go:build sdk

package e2e

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
)

// wavOf returns a file of silence at 8,000 bytes a second.
func wavOf(seconds int) io.Reader {
	file := []byte("RIFF\x00\x00\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00\x40\x1f\x00\x00\x40\x1f\x00\x00\x01\x00\x08\x00data")
	file = append(file, 0xff, 0xff, 0xff, 0xff) // the length, which a recorder leaves open
	return bytes.NewReader(append(file, make([]byte, seconds*8000)...))
}

func TestAudioImageEditsAndCompletionsAreMetered(t *testing.T) {
	var provider cannedProvider
	g := gatewayTo(t, provider.ServeHTTP, "openai", "openai")
	g.ok("budgets", "set", "all", "--limit", "5", "--per", "month", "--strict")
	ctx, options := t.Context(), g.openAI("/openai/v1", g.agent)
	audio, images, completions := openai.NewAudioService(options...), openai.NewImageService(options...), openai.NewCompletionService(options...)

	speak := func(model, format string) func() error {
		return func() error {
			response, err := audio.Speech.New(ctx, openai.AudioSpeechNewParams{
				Model: model, Input: strings.Repeat("ñ", 1000), StreamFormat: openai.AudioSpeechNewParamsStreamFormat(format),
			})
			if err == nil {
				_, err = io.Copy(io.Discard, response.Body)
				must(t, response.Body.Close())
			}
			return err
		}
	}
	transcribe := func(model string) func() error {
		return func() error {
			_, err := audio.Transcriptions.New(ctx, openai.AudioTranscriptionNewParams{Model: model, File: wavOf(30)})
			return err
		}
	}
	const heard = `"usage":{"type":"tokens","input_tokens":1100,"input_token_details":{"audio_tokens":1000,"text_tokens":100},"output_tokens":200,"total_tokens":1300}`
	const drawn = `"usage":{"input_tokens":1100,"input_tokens_details":{"image_tokens":1000,"text_tokens":100},"output_tokens":4000,"total_tokens":5100}`
	edit := openai.ImageEditParams{Model: "gpt-image-2", Prompt: "add a cart", Image: openai.ImageEditParamsImageUnion{OfFile: strings.NewReader("png")}}

	for _, c := range []struct {
		what, answer, contentType string
		call                      func() error
		cost                      float64
		estimated                 bool
	}{
		{what: "speech by the character", answer: "ID3{", contentType: "audio/mpeg", call: speak("tts-1", "audio"), cost: 0.015},
		{
			what: "speech by the token", call: speak("gpt-4o-mini-tts", "sse"), cost: 0.0243,
			answer: "data: {\"type\":\"speech.audio.delta\",\"audio\":\"AAAA\"}\n\n" +
				"data: {\"type\":\"speech.audio.done\",\"usage\":{\"input_tokens\":500,\"output_tokens\":2000,\"total_tokens\":2500}}\n\n",
		},
		{what: "a transcription by the second", answer: `{"text":"hi","usage":{"type":"duration","seconds":60}}`, call: transcribe("whisper-1"), cost: 0.006},
		{what: "one that gives only its length", answer: `{"text":"hi","duration":89.2}`, call: transcribe("whisper-1"), cost: 0.009},
		{what: "a transcription by the token", answer: `{"text":"hi",` + heard + `}`, call: transcribe("gpt-4o-transcribe"), cost: 0.00825},
		{
			what: "a streamed one", answer: `data: {"type":"transcript.text.done","text":"hi",` + heard + "}\n\n", cost: 0.00825,
			call: func() error {
				stream := audio.Transcriptions.NewStreaming(ctx, openai.AudioTranscriptionNewParams{Model: "gpt-4o-transcribe", File: wavOf(30)})
				for stream.Next() {
				}
				return stream.Err()
			},
		},
		{
			what: "a translation, by its file's length", answer: `{"text":"hi"}`, cost: 0.003, estimated: true,
			call: func() error {
				//nolint:staticcheck // the SDK calls the route deprecated, and the provider still bills it
				_, err := audio.Translations.New(ctx, openai.AudioTranslationNewParams{Model: "whisper-1", File: wavOf(30)})
				return err
			},
		},
		{
			what: "an image edit", answer: `{"data":[{"b64_json":"AAAA"}],` + drawn + `}`, cost: 0.1285,
			call: func() error {
				_, err := images.Edit(ctx, edit)
				return err
			},
		},
		{
			what: "a streamed edit", answer: `data: {"type":"image_edit.completed","b64_json":"AAAA",` + drawn + "}\n\n", cost: 0.1285,
			call: func() error {
				stream := images.EditStreaming(ctx, edit)
				for stream.Next() {
				}
				return stream.Err()
			},
		},
		{
			what: "a streamed completion", cost: 0.0035,
			answer: "data: {\"choices\":[{\"text\":\"hi\",\"finish_reason\":\"stop\"}]}\n\n" +
				"data: {\"choices\":[],\"usage\":{\"prompt_tokens\":1000,\"completion_tokens\":1000}}\n\ndata: [DONE]\n\n",
			call: func() error {
				stream := completions.NewStreaming(ctx, openai.CompletionNewParams{
					Model: "gpt-3.5-turbo-instruct", MaxTokens: openai.Int(1000), Prompt: openai.CompletionNewParamsPromptUnion{OfString: openai.String("hi")},
				})
				for stream.Next() {
				}
				_, sent := provider.last()
				wantText(t, sent, `"include_usage":true`)
				return stream.Err()
			},
		},
	} {
		if provider.say(c.answer); c.contentType != "" {
			provider.say(c.answer, "Content-Type", c.contentType)
		}
		cost, estimated := g.added(func() {
			if err := c.call(); err != nil {
				t.Errorf("%s: %v", c.what, err)
			}
		})
		wantUSD(t, c.what, cost, c.cost)
		if estimated > 1e-9 != c.estimated {
			t.Errorf("%s: $%v of it is estimated", c.what, estimated)
		}
	}

	g.ok("budgets", "set", "all", "--limit", "0.01")
	if err := transcribe("whisper-1")(); err == nil || !strings.Contains(err.Error(), "402") {
		t.Errorf("a transcription past the budget: %v", err)
	}
}
