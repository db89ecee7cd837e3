package openai

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/formats/wire/audio"
	"github.com/gasto-dev/gasto/internal/spend"
)

// These size the holds of the models that bill tokens, and stand in where an answer has no usage.
const (
	// At the usual 15 characters a second, this is the listed 1.5 cents a minute.
	spokenTokensPerCharacter = 1.4
	// Slow speech, or a script with a syllable to a character, takes several times as long.
	slowestSpeech = 6

	heardTokensPerSecond, maxHeardTokensPerSecond     = 17, 34
	writtenTokensPerSecond, maxWrittenTokensPerSecond = 4, 16

	// leanestBytesPerSecond is Opus at 6 kbit/s.
	leanestBytesPerSecond = 750
)

// billsTokens reports whether a model of speech or transcription bills tokens,
// and not characters or seconds.
func billsTokens(model string) bool {
	return strings.Contains(model, "gemini") || strings.Contains(model, "gpt-") && !strings.Contains(model, "gpt-transcribe")
}

func readSpeech(route wire.Route, header http.Header, body []byte) (wire.Request, error) {
	p, s := wire.NewPrompt(route, body)
	var characters int64
	speed := 1.0
	for f := wire.ReadFields(s); f.Next(); {
		switch string(f.Key) {
		case "model":
			wire.SetName(&p.Model, s)
		case "input":
			characters = int64(utf8.RuneCountInString(s.Text()))
		case "stream_format":
			p.Stream = s.Text() == "sse"
		case "speed":
			if given, err := strconv.ParseFloat(string(s.Raw()), 64); err == nil {
				speed = min(max(given, 0.25), 4)
			}
		}
	}
	request, err := p.Finish(header)
	if billsTokens(cmp.Or(route.Model, request.Model)) {
		spoken := int64(math.Ceil(float64(characters) * spokenTokensPerCharacter / speed))
		request.Expected = spend.Usage{Input: request.ExpectedPrompt, Output: spoken}
		request.Worst = spend.Usage{Input: request.WorstPrompt, Output: spoken * slowestSpeech}
	} else {
		request.Expected.Set(spend.Characters, max(characters, 1))
		request.Worst = request.Expected
	}
	return request, err
}

func readTranscription(route wire.Route, header http.Header, body []byte) (wire.Request, error) {
	f, err := readForm(header, body)
	if err != nil && !errors.Is(err, errNoForm) {
		return wire.Request{}, err
	}
	file := f.first("file")
	if file == nil {
		return wire.Request{Unmeterable: `the sound is not in a form's part named "file"`}, nil
	}
	request := wire.Request{
		Endpoint: wire.Transcription, Model: spend.Name(cmp.Or(route.Model, f.value("model"))),
		Stream: f.value("stream") == "true", Body: body, Choices: 1,
	}
	if request.Model == "" {
		return request, errors.New(`the request names no model; add "model" to it`)
	}
	// What a file says of its length may be untrue, so its size gives the worst case.
	seconds := min(max(int64(math.Ceil(audio.Seconds(file))), 1), spend.MaxCallCount/maxHeardTokensPerSecond/2)
	most := max(seconds, int64(len(file))/leanestBytesPerSecond+1)
	if !billsTokens(request.Model) {
		request.Expected.Set(spend.AudioSeconds, seconds)
		request.Worst.Set(spend.AudioSeconds, most)
		return request, nil
	}
	request.Expected = heard(seconds*heardTokensPerSecond, seconds*writtenTokensPerSecond)
	request.Worst = heard(most*maxHeardTokensPerSecond+int64(len(body)-len(file)), most*maxWrittenTokensPerSecond)
	return request, nil
}

func heard(audio, output int64) spend.Usage {
	usage := spend.Usage{Input: audio, Output: output}
	usage.Set(spend.AudioInput, audio)
	return usage
}

// audioReply is speech or a transcription. Sound and plain text come with no
// usage, and are booked at what their request shows.
type audioReply struct {
	*wire.Answer
	expected spend.Usage
	opaque   bool
}

func newAudioReply(request *wire.Request, status int, header http.Header) wire.Reply {
	contentType := header.Get("Content-Type")
	readable := strings.Contains(contentType, "json") || strings.Contains(contentType, "event-stream") || contentType == "" && request.Stream
	return &audioReply{Answer: wire.NewAnswer(request, status, header, audioDecoder{}, nil), expected: request.Expected, opaque: !readable}
}

func (r *audioReply) Feed(chunk []byte) []byte {
	if r.opaque {
		return chunk
	}
	return r.Answer.Feed(chunk)
}

func (r *audioReply) End() []byte {
	r.Ended = r.Ended || r.opaque
	return r.Answer.End()
}

func (r *audioReply) Result() wire.Result {
	result := r.Answer.Result()
	if result.Charged && result.Quality != spend.Final {
		result.Usage = r.expected
		if r.expected.Count(spend.Characters) > 0 {
			result.Quality = spend.Final
		}
	}
	return result
}

type audioDecoder struct{}

func (audioDecoder) Decode(s *jsonscan.Scanner, answer *wire.Answer) {
	var u usage
	var seconds float64
	for o := s.Object(); o.Next(); {
		switch string(o.Key) {
		case "usage":
			u.decode(s)
		case "duration":
			seconds, _ = strconv.ParseFloat(strings.Trim(string(s.Raw()), `"`), 64) // zero if it is no number
		case "type":
			answer.Ended = answer.Ended || strings.HasSuffix(s.Text(), ".done")
		case "delta", "audio":
			answer.Delivered += int64(len(s.Escaped()))
		case "error":
			readCommon(o.Key, s, answer)
		}
	}
	u.report(answer, spend.Final)
	if answer.Known.Quality != spend.Final && seconds > 0 && seconds < spend.MaxCallCount && !billsTokens(answer.Known.Model) {
		var length spend.Usage
		length.Set(spend.AudioSeconds, int64(math.Ceil(seconds)))
		answer.Report(length, spend.Final)
	}
}
