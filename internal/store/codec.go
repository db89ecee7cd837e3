package store

import (
	"errors"

	"github.com/gasto-dev/gasto/internal/spend"
)

// pageFormat opens every page. A release that changes the form below raises
// it, and goes on reading the earlier forms.
const pageFormat = 2

var errDamagedPage = errors.New("its calls cannot be read; restore the database from a copy")

func packCalls(buffer []byte, calls []*spend.Call) []byte {
	c := newEncoder(buffer)
	list(&c.packer, &calls, func(call **spend.Call) { c.call(*call) })
	return c.out
}

// appendCalls unpacks a page onto the end of calls.
func appendCalls(calls []spend.Call, page string) ([]spend.Call, error) {
	c := newDecoder(page)
	from := len(calls)
	calls = append(calls, make([]spend.Call, c.length(0))...)
	for i := from; i < len(calls); i++ {
		c.call(&calls[i])
	}
	if c.damaged || c.in != "" {
		return nil, errDamagedPage
	}
	return calls, nil
}

func unpackCalls(page string) ([]*spend.Call, error) {
	calls, err := appendCalls(nil, page)
	if err != nil {
		return nil, err
	}
	pointers := make([]*spend.Call, len(calls))
	for i := range calls {
		pointers[i] = &calls[i]
	}
	return pointers, nil
}

// codec packs each sighting as its difference from the one before.
type codec struct {
	packer
	format byte // of the page
	before *spend.Sighting
}

// noSighting is what the first sighting is packed as a difference from.
var noSighting spend.Sighting

// newEncoder returns a codec that writes the newest format into buffer.
func newEncoder(buffer []byte) codec {
	return codec{packer: packer{out: append(buffer[:0], pageFormat)}, format: pageFormat, before: &noSighting}
}

// newDecoder returns a codec that reads packed. It is damaged from the start if
// packed has no known format.
func newDecoder(packed string) codec {
	if packed == "" || packed[0] < 1 || packed[0] > pageFormat {
		return codec{packer: packer{reading: true, damaged: true}, before: &noSighting}
	}
	return codec{packer: packer{reading: true, in: packed[1:]}, format: packed[0], before: &noSighting}
}

func (c *codec) call(call *spend.Call) {
	p := &c.packer
	c.sighting(&call.Sighting)
	list(p, &call.Merged, c.sighting)
	number(p, &call.Cost)
	number(p, &call.Basis)
	number(p, &call.Charged)
}

func (c *codec) sighting(s *spend.Sighting) {
	p, before := &c.packer, c.before
	c.before = s
	number(p, &s.Source)
	number(p, &s.Kind)
	number(p, &s.Quality)
	number(p, &s.Revision)
	isSpan := s.Span != nil
	p.flags(&s.Failed, &s.Service.Fast, &s.Service.USOnly, &isSpan)
	if isSpan {
		c.span(s)
	}

	if c.format >= 2 {
		c.provenance(s, before)
	}

	p.text(&s.Key)
	p.text(&s.Alias)
	names := [...]string{s.RequestID, s.ResponseID, s.Session, s.Run.Client, s.Run.Scope, s.Run.ID, s.Service.Tier}
	likely := [...]string{s.Key, s.Alias, before.Session, before.Run.Client, before.Run.Scope, before.Run.ID, before.Service.Tier}
	p.like(names[:], likely[:])
	if p.reading {
		s.RequestID = names[0]
		s.ResponseID = names[1]
		s.Session = names[2]
		s.Service.Tier = names[6]
		s.Run = spend.RunKey{Client: names[3], Scope: names[4], ID: names[5]}
	}
	p.like(s.Labels[:], before.Labels[:])

	relative(p, &s.Born, before.Born)
	relative(p, &s.At, before.At)
	number(p, &s.DurationMillis)
	c.usage(s)
	optional(p, &s.Billed, func(m *spend.Money) { number(p, m) })
	optional(p, &s.ClientEstimate, func(m *spend.Money) { number(p, m) })
	c.shape(&s.Shape, s.At)
}

// provenance packs who reported a sighting. Format 1 has none of it.
func (c *codec) provenance(s, before *spend.Sighting) {
	names := [...]string{s.Reporter, s.ImportID}
	likely := [...]string{before.Reporter, before.ImportID}
	c.like(names[:], likely[:])
	if c.reading {
		s.Reporter, s.ImportID = names[0], names[1]
	}
	number(&c.packer, &s.Requests)
}

func (c *codec) shape(s *spend.Shape, at spend.Instant) {
	p := &c.packer
	p.flags(&s.Compacted)
	p.text(&s.CacheMiss)
	c.digest(&s.Answer)
	optional(p, &s.Startup, func(startup *spend.Startup) {
		number(p, &startup.SystemBytes)
		number(p, &startup.ToolBytes)
		list(p, &startup.MCPServers, func(server *spend.Part) {
			p.text(&server.Name)
			number(p, &server.Bytes)
		})
	})
	list(p, &s.Inputs, func(input *spend.Input) {
		number(p, &input.Author)
		p.flags(&input.Failed)
		relative(p, &input.At, at)
		c.digest(&input.Text)
		number(p, &input.Use)
		number(p, &input.WebSearches)
		list(p, &input.Starts, func(start *uint32) { number(p, start) })
	})
	list(p, &s.Uses, func(use *spend.ToolUse) {
		number(p, &use.ID)
		p.flags(&use.Waits)
		p.text(&use.Name)
		relative(p, &use.At, at)
		c.digest(&use.Arguments)
	})
}

func (c *codec) digest(t *spend.Text) {
	number(&c.packer, &t.Bytes)
	number(&c.packer, &t.Hash)
}
