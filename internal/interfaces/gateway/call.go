package gateway

import (
	"context"
	"crypto/rand"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/rules/capacity"
	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/spend"
)

// How long an answer is read on for its usage after its caller has left.
const (
	// Ending a stream stops its bill, so only what is on its way is waited for.
	readOnStream = time.Second
	// An answer that is billed in full is read to its end.
	readOnBilled = time.Duration(math.MaxInt64)
)

// stopsWhenCut reports whether the provider stops work when the connection ends.
// Bedrock bills a stream in full, as all providers do an answer that is not one.
func (c *call) stopsWhenCut() bool { return c.request.Stream && c.provider.Format != config.Bedrock }

// readOn returns how long to read an answer for its usage after its caller has left.
func (c *call) readOn() time.Duration {
	if c.stopsWhenCut() {
		return readOnStream
	}
	return readOnBilled
}

// call is an admitted request, until it is settled.
type call struct {
	*exchange
	request  *wire.Request
	sighting spend.Sighting
	ticket   *ledger.Ticket // nil once it is settled
	began    time.Time
	// worst is what was held, and guessedOutput what is booked if no answer is seen.
	worst         spend.Usage
	guessedOutput int64
	reply         wire.Reply // nil while the provider has not been reached
	// settled is the usage that was written down, and late says that more of the answer came after that.
	settled spend.Usage
	late    bool
}

// admit places the call's hold, which must then be settled.
func (c *call) admit(admission *ledger.Request, patience time.Duration) (err error) {
	c.worst = admission.Worst
	c.guessedOutput = c.outputs.guess(admission.Call.Labels[spend.Model], c.request, c.worst.Output)
	admission.GuessedOutput = c.guessedOutput
	filter.SetModel(&admission.Call.Labels, admission.Call.Labels[spend.Model], c.request.Model)
	c.ticket, err = c.gate.Admit(c.r.Context(), admission, patience)
	c.sighting = admission.Call
	return err
}

// ask sends the request, and returns the answer once it has begun.
func (c *call) ask(body []byte) (*upstream, error) {
	if err := c.r.Context().Err(); err != nil {
		return nil, err
	}
	c.began = time.Now()
	up, err := c.send(body, c.readOn())
	if err != nil {
		up.close()
		if up.sent.Load() && !up.crossed { // the provider may be at work, and will then bill
			c.reply = c.provider.format.Reply(c.request, http.StatusOK, nil)
		}
		return nil, err
	}
	c.begin(up.Response)
	return up, nil
}

// begin starts on the provider's answer.
func (c *call) begin(response *http.Response) {
	// Without this id, Claude Code's logs and telemetry name the call by nothing.
	if c.sighting.Labels[spend.Client] == spend.ClaudeCode && c.provider.Format == config.Anthropic && response.Header.Get("Request-Id") == "" {
		response.Header.Set("Request-Id", "req_gasto_"+rand.Text())
	}
	if c.request.HidesUsage {
		response.Header.Del("Content-Length")
	}
	c.reply = c.provider.format.Reply(c.request, response.StatusCode, response.Header)
}

// take reads a piece of the answer. The call is on disk before the last piece
// goes on, and if it cannot be, the caller does not get that piece.
func (c *call) take(chunk []byte, last bool) ([]byte, error) {
	forward := c.reply.Feed(chunk)
	if last {
		forward = append(slices.Clip(forward), c.reply.End()...)
	}
	c.late = c.late || c.ticket == nil && len(chunk) > 0
	switch {
	case last && c.late:
		return forward, c.amend()
	case last || c.reply.Ending():
		return forward, c.settle()
	}
	return forward, nil
}

// amend books usage that came after what seemed the end. Gemini's stream has no
// final event, and its last usage holds.
func (c *call) amend() error {
	billed := c.billed()
	if len(billed) == 0 || billed[0].Usage == c.settled || billed[0].Quality != spend.Final {
		return nil
	}
	billed[0].Revision = 2
	_, err := c.features.Meter.Record(context.Background(), c.key.Workspace, spend.Batch{Sightings: []*spend.Sighting{&billed[0]}})
	return err
}

// settle writes down what is known of the call by now, once.
func (c *call) settle() error {
	ticket := c.ticket
	c.ticket = nil
	if ticket == nil {
		return nil
	}
	billed := c.billed()
	switch {
	case len(billed) == 0:
		return c.gate.Settle(ticket)
	case billed[0].Quality == spend.Final:
		c.outputs.add(c.sighting.Labels[spend.Model], billed[0].Usage.Output)
	default:
		answer := c.unfinished(&billed[0])
		billed[0].Usage = answer.fair()
		ticket.Possible = new(answer.possible())
	}
	c.settled = billed[0].Usage
	return c.gate.Settle(ticket, billed...)
}

func (c *call) unfinished(s *spend.Sighting) unfinished {
	return unfinished{
		seen: s.Usage, promptKnown: s.Quality == spend.Partial,
		ended: c.reply.Ending(), stops: c.stopsWhenCut(), reasons: capacity.Of(s.Labels[spend.Model]).Reasons,
		lasted: time.Since(c.began), guessedOutput: c.guessedOutput, worst: c.worst,
	}
}

func (c *call) billed() []spend.Sighting {
	if c.reply == nil {
		return nil
	}
	result := c.reply.Result()
	if !result.Charged {
		return nil
	}
	s := c.sighting
	s.At, s.DurationMillis = c.gate.Now(), time.Since(c.began).Milliseconds()
	s.RequestID, s.ResponseID = result.RequestID, result.ResponseID
	s.Usage = result.Usage
	s.Quality = result.Quality
	s.Service = result.Service
	s.Billed = result.Billed
	s.Failed = result.Failed || result.Quality != spend.Final && !c.reply.Ending()
	s.Shape = result.Shape
	for i := range s.Shape.Uses {
		s.Shape.Uses[i].At = s.At
	}
	filter.SetModel(&s.Labels, c.servedModel(c.request.Model, &result), c.request.Model)

	billed := []spend.Sighting{s}
	for i, step := range result.Extra {
		billed = append(billed, *step.Sighting(&s, i))
	}
	return billed
}
