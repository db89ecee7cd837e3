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

// These size the holds for audio models that bill tokens. They also estimate the usage if a reply has none.
const (
	// At the usual 15 characters a second, this is the listed 1.5 cents a minute.
	spokenTokensPerCharacter = 1.4
	// Slow speech, or a script with one syllable per character, takes up to this many times as long.
	slowSpeechFactor = 6

	// The audio tokens that a transcription reads, and the text tokens that it writes.
	audioTokensPerSecond    = 17
	maxAudioTokensPerSecond = 34
	textTokensPerSecond     = 4
	maxTextTokensPerSecond  = 16

	// minBytesPerSecond is the rate of Opus at 6 kbit/s.
	minBytesPerSecond = 750
)

// billsTokens reports whether a speech or transcription model bills tokens,
// and not characters or seconds.
func billsTokens(model string) bool {
	return strings.Contains(model, "gemini") ||
		strings.Contains(model, "gpt-") && !strings.Contains(model, "gpt-transcribe")
}

func readSpeech(route wire.Route, header http.Header, body []byte) (wire.Request, error) {
	b, s := wire.NewRequestBuilder(route, body)
	var characters int64
	speed := 1.0
	for f := wire.ReadFields(s); f.Next(); {
		switch string(f.Key) {
		case "model":
			wire.ReadName(&b.Model, s)
		case "input":
			characters = int64(utf8.RuneCountInString(s.Text()))
		case "stream_format":
			b.Stream = s.Text() == "sse"
		case "speed":
			if given, err := strconv.ParseFloat(string(s.Raw()), 64); err == nil {
				speed = min(max(given, 0.25), 4)
			}
		}
	}
	request, err := b.Finish(header)
	if billsTokens(cmp.Or(route.Model, request.Model)) {
		spoken := int64(math.Ceil(float64(characters) * spokenTokensPerCharacter / speed))
		request.Expected = spend.Usage{Input: request.ExpectedPrompt, Output: spoken}
		request.Worst = spend.Usage{Input: request.WorstPrompt, Output: spoken * slowSpeechFactor}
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
		return wire.Request{UnmeterableReason: `the sound is not in a form's part named "file"`}, nil
	}
	request := wire.Request{
		Endpoint: wire.Transcription, Model: spend.CleanName(cmp.Or(route.Model, f.value("model"))),
		Stream: f.value("stream") == "true", Body: body, Choices: 1,
	}
	if request.Model == "" {
		return request, errors.New(`the request names no model; add "model" to it`)
	}
	// A file's stated duration may be wrong, so the worst case is derived from its size.
	seconds := min(max(int64(math.Ceil(audio.Seconds(file))), 1), spend.MaxCallCount/maxAudioTokensPerSecond/2)
	maxSeconds := max(seconds, int64(len(file))/minBytesPerSecond+1)
	if !billsTokens(request.Model) {
		request.Expected.Set(spend.AudioSeconds, seconds)
		request.Worst.Set(spend.AudioSeconds, maxSeconds)
		return request, nil
	}
	request.Expected = transcriptionUsage(seconds*audioTokensPerSecond, seconds*textTokensPerSecond)
	worstInput := maxSeconds*maxAudioTokensPerSecond + int64(len(body)-len(file))
	request.Worst = transcriptionUsage(worstInput, maxSeconds*maxTextTokensPerSecond)
	return request, nil
}

func transcriptionUsage(audio, output int64) spend.Usage {
	usage := spend.Usage{Input: audio, Output: output}
	usage.Set(spend.AudioInput, audio)
	return usage
}

// audioReply reads the reply to a speech or transcription request. Binary audio and
// plain text carry no usage, so they are booked at the usage expected from the request.
type audioReply struct {
	*wire.Answer
	expected spend.Usage
	opaque   bool // the body is neither JSON nor events
}

func newAudioReply(request *wire.Request, status int, header http.Header) wire.ReplyReader {
	contentType := header.Get("Content-Type")
	readable := strings.Contains(contentType, "json") || strings.Contains(contentType, "event-stream") ||
		contentType == "" && request.Stream
	answer := wire.NewAnswer(request, status, header, audioDecoder{}, nil)
	return &audioReply{Answer: answer, expected: request.Expected, opaque: !readable}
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
			answer.DeliveredBytes += int64(len(s.Escaped()))
		case "error":
			answer.ReadError(s)
		}
	}
	u.report(answer, spend.Final)
	hasDuration := seconds > 0 && seconds < spend.MaxCallCount
	if answer.Known.Quality != spend.Final && hasDuration && !billsTokens(answer.Known.Model) {
		var length spend.Usage
		length.Set(spend.AudioSeconds, int64(math.Ceil(seconds)))
		answer.ReportUsage(length, spend.Final)
	}
}
