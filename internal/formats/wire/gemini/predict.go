package gemini

import (
	"bytes"
	"regexp"
	"strconv"

	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// maxCountBytes is longer than any match of tokenCount.
const maxCountBytes = 64

var tokenCount = regexp.MustCompile(`"token_count":\s{0,8}(\d{1,9})\D`)

// predictions reads a reply with Vertex AI's embeddings. Each embedding has its own token
// count, between vectors too long to buffer, so the counts are searched for in each chunk.
type predictions struct {
	*wire.Answer
	tail   []byte
	tokens int64
}

func (p *predictions) Feed(chunk []byte) []byte {
	p.tail = append(p.tail, chunk...)
	done := max(len(p.tail)-maxCountBytes, 0)
	var matches [][]int
	if bytes.Contains(p.tail, []byte(`"token_count"`)) { // most chunks hold only numbers
		matches = tokenCount.FindAllSubmatchIndex(p.tail, -1)
	}
	for _, match := range matches {
		count, _ := strconv.ParseInt(string(p.tail[match[2]:match[3]]), 10, 64) // it is a few digits
		p.tokens += count
		done = max(done, match[1])
	}
	p.tail = append(p.tail[:0], p.tail[done:]...)
	return p.Answer.Feed(chunk)
}

func (p *predictions) Result() wire.Result {
	if p.Ended && p.tokens > 0 && p.Known.Quality != spend.Final {
		p.ReportUsage(spend.Usage{Input: p.tokens}, spend.Final)
	}
	return p.Answer.Result()
}
