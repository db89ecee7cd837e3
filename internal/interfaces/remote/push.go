package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/formats/source/syncformat"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// parcelBytes is little to lose to a cut, and packs to less than proxies allow by default.
const parcelBytes = 4 << 20

// PushOptions narrow or widen a push.
type PushOptions struct {
	// Session keeps to one session's calls.
	Session spend.RunKey
	// Again sends also what the server is known to hold.
	Again bool
}

// Pushed is what a push came to.
type Pushed struct {
	Calls int64 `json:"sent_calls"`
	meter.Receipt
}

// Push sends what the server lacks of a local database. Each parcel is noted
// once the server has it on disk, so a push that fails is resumed by the next.
func (c Client) Push(ctx context.Context, m *meter.Meter, options PushOptions) (Pushed, error) {
	p := &push{
		Client: c, meter: m, refused: map[spend.RunKey]bool{}, incomplete: map[string]bool{},
		Pushed: Pushed{Receipt: meter.Receipt{Refused: []meter.RefusedRun{}}},
	}
	theirs, err := get[meter.Inbox](ctx, c, "/push", nil)
	if err != nil {
		return p.Pushed, err
	}
	if same, err := c.serves(ctx, m, theirs); err != nil || same {
		return p.Pushed, err
	}
	p.server = theirs.Identity
	if options.Again {
		if err := m.ForgetSent(ctx, p.server); err != nil {
			return p.Pushed, err
		}
	}
	err = m.Unsent(ctx, p.server, options.Session, func(part meter.Part) error { return p.add(ctx, part) })
	if err == nil {
		err = p.send(ctx)
	}
	return p.Pushed, err
}

// serves reports whether the server's database is the local one itself.
func (c Client) serves(ctx context.Context, m *meter.Meter, theirs meter.Inbox) (bool, error) {
	if ours, err := m.Identity(ctx, spend.DefaultWorkspace); err != nil || ours != theirs.Identity {
		return false, err
	}
	word, err := m.Probe(ctx)
	if err != nil {
		return false, err
	}
	if theirs, err = get[meter.Inbox](ctx, c, "/push", nil); err != nil {
		return false, err
	}
	ours, err := m.Inbox(ctx, spend.DefaultWorkspace) // another push may have probed since
	return theirs.Probe == word || theirs.Probe == ours.Probe, err
}

type push struct {
	Client
	Pushed
	meter  *meter.Meter
	server string

	// These are of the parcel that is being filled. Its parts end in it.
	lines     []line
	bytes     int
	parts     []meter.Part
	snapshots bool

	refused map[spend.RunKey]bool
	// incomplete has the sessions with a refused run, whose calls would pass for hidden spend.
	incomplete map[string]bool
}

type line struct {
	run  spend.RunKey
	text []byte
}

func (p *push) add(ctx context.Context, part meter.Part) error {
	if part.Snapshots && !p.snapshots { // first learn what became of the calls
		if err := p.send(ctx); err != nil {
			return err
		}
		p.snapshots = true
	}
	if p.refused[part.Run] || part.Snapshots && p.incomplete[part.Run.ID] {
		return nil
	}
	for _, text := range part.Lines {
		if len(p.lines) == syncformat.MaxItems || p.bytes+len(text) > parcelBytes {
			if err := p.send(ctx); err != nil {
				return err
			}
		}
		p.lines = append(p.lines, line{part.Run, text})
		p.bytes = p.bytes + len(text)
	}
	p.parts = append(p.parts, part)
	return nil
}

func (p *push) refuse(run meter.RefusedRun) {
	if !p.refused[run.Key()] {
		p.Refused = append(p.Refused, run)
	}
	p.refused[run.Key()], p.incomplete[cmp.Or(run.Scope, run.ID)] = true, true
}

// refuseUnsound keeps a run that no server would take from holding up the others.
func (p *push) refuseUnsound() (found bool) {
	for _, l := range p.lines {
		if _, err := syncformat.Unpack(l.text); err != nil {
			p.refuse(meter.RefusedRun{Client: l.run.Client, Scope: l.run.Scope, ID: l.run.ID, Reason: errors.Unwrap(err).Error()})
			found = true
		}
	}
	return found
}

// post sends the lines of the runs that have not been refused.
func (p *push) post(ctx context.Context) (receipt meter.Receipt, err error) {
	var body bytes.Buffer
	packer := gzip.NewWriter(&body)
	for _, l := range p.lines {
		if !p.refused[l.run] {
			_, _ = packer.Write(l.text) // Close tells of a failure
		}
	}
	if err := packer.Close(); err != nil {
		return receipt, err
	}
	receipt, err = ask[meter.Receipt](ctx, p.Client, http.MethodPost, "/push", body.Bytes(), "application/gzip")
	if err == nil && receipt.Refused == nil { // whatever else says 200 has stored nothing
		err = fmt.Errorf("the server %w", errStranger)
	}
	return receipt, err
}

func (p *push) send(ctx context.Context) error {
	if len(p.lines) == 0 {
		return nil
	}
	receipt, err := p.post(ctx)
	if errors.Is(err, report.ErrInvalid) && p.refuseUnsound() {
		receipt, err = p.post(ctx)
	}
	if err != nil {
		return err
	}
	for _, run := range receipt.Refused {
		p.refuse(run)
	}
	held := slices.DeleteFunc(p.parts, func(part meter.Part) bool { return p.refused[part.Run] })
	for _, part := range held {
		p.Calls += part.Calls
	}
	p.New += receipt.New
	p.lines, p.bytes, p.parts = nil, 0, nil
	return p.meter.MarkSent(ctx, p.server, held)
}

// Ask returns why the server's budgets and limits stop a session, or nil.
func (c Client) Ask(ctx context.Context, q meter.Question) (*limit.Refusal, error) {
	answer, err := send[meter.Verdict](ctx, c, http.MethodPost, "/hook", meter.AskedOf(q))
	return answer.Stop, err
}
