package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/gasto-dev/gasto/internal/features/objects"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/rules/capacity"
	"github.com/gasto-dev/gasto/internal/spend"
)

// maxBatchRequests is the most that Anthropic takes, and twice OpenAI's.
const maxBatchRequests = 100_000

// readBatch returns what a batch's requests may use. A file that did not come
// through the gateway in one piece is read from the provider.
func (x *exchange) readBatch(route wire.Route, given wire.BatchInput) (*objects.BatchInput, error) {
	if given.File == "" {
		r := x.newBatchReader(route)
		for _, line := range given.Lines {
			r.add(line)
		}
		if len(given.Lines) == 0 {
			r.input.Unmeterable = "the batch has neither requests nor an uploaded file"
		}
		return &r.input, nil
	}
	if err := x.guard(files, given.File); err != nil {
		return nil, err
	}
	file, err := x.own(files, given.File)
	if err != nil {
		return nil, err
	}
	if file != nil && file.Input != nil {
		return file.Input, nil
	}
	input := &objects.BatchInput{Unmeterable: "the batch's file was not uploaded through gasto in one piece, and the provider does not give it out"}
	if given.FilePath != "" {
		err = x.fetch(given.FilePath, func(body io.Reader) (err error) {
			input, err = x.readBatchFile(route, body)
			return err
		})
	}
	if errors.Is(err, errWithheld) {
		return input, nil
	}
	return input, err
}

func (x *exchange) readBatchFile(route wire.Route, file io.Reader) (*objects.BatchInput, error) {
	r := x.newBatchReader(route)
	err := eachLine(file, func(line []byte) error {
		r.add(line)
		return nil
	})
	return &r.input, err
}

// eachLine visits the lines that are not blank.
func eachLine(text io.Reader, visit func(line []byte) error) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, MaxBodyBytes+1)
	for lines.Scan() {
		// Azure's own samples begin their files with a byte order mark.
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		if err := visit(line); err != nil {
			return err
		}
	}
	return lines.Err()
}

// batchReader sorts a batch's requests into groups that have the same worst case.
type batchReader struct {
	*exchange
	route wire.Route
	input objects.BatchInput
	count int
	// groups has each one's place in input, by all but its count and its expected usage.
	groups     map[spend.Requests]int
	capacities map[string]capacity.Model
}

func (x *exchange) newBatchReader(route wire.Route) *batchReader {
	return &batchReader{exchange: x, route: route, groups: map[spend.Requests]int{}, capacities: map[string]capacity.Model{}}
}

// capacityOf returns that of the model behind a request's id.
func (b *batchReader) capacityOf(id string) capacity.Model {
	if _, known := b.capacities[id]; !known {
		b.capacities[id] = capacity.Of(b.model(cmp.Or(id, b.route.Model)))
	}
	return b.capacities[id]
}

func (b *batchReader) add(line []byte) {
	if b.input.Unmeterable != "" {
		return
	}
	b.count++
	request, err := b.provider.format.(wire.BatchFormat).BatchRequest(line)
	if err == nil {
		err = b.guardMentions(&request, line)
	}
	switch {
	case b.count > maxBatchRequests:
		b.input = objects.BatchInput{Unmeterable: "the batch has more than " + spend.Commas(maxBatchRequests) + " requests"}
	case err != nil || request.Unmeterable != "":
		b.input = objects.BatchInput{Unmeterable: fmt.Sprintf("in request %d of the batch, %v", b.count, cmp.Or(err, errors.New(request.Unmeterable)))}
	case request.Endpoint != 0:
		b.group(&request)
	}
}

func (b *batchReader) group(request *wire.Request) {
	request.WorstPrompt = roundUpPrompt(request.WorstPrompt)
	expected, worst, unbounded := bounds(request, b.capacityOf(request.Model))
	like := spend.Requests{Model: request.Model, Service: request.Service, Worst: worst, Unbounded: unbounded}
	like.Service.Tier = wire.BatchTier
	i, known := b.groups[like]
	if !known {
		i = len(b.input.Requests)
		b.groups[like], b.input.Requests = i, append(b.input.Requests, like)
	}
	group := &b.input.Requests[i]
	group.Count++
	group.Expected = group.Expected.Max(expected)
}

// roundUpPrompt keeps the first five bits of a size, so that groups are few.
func roundUpPrompt(tokens int64) int64 {
	step := int64(1) << max(bits.Len64(uint64(tokens))-5, 0)
	return min((tokens+step-1)/step*step, spend.MaxCallCount)
}
