package syncformat

import (
	"cmp"
	"fmt"
	"math/bits"
	"net/url"
	"strings"
	"unicode"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Each bound is beyond all that gasto's own readers let in.
const (
	// spend.Name may make three bytes of one, and a key joins a few names.
	maxNameBytes  = 3 * spend.MaxNameBytes
	maxKeyBytes   = 4 * maxNameBytes
	maxAttributes = 128
	maxModels     = 256
	maxStarts     = 128
	maxTextBytes  = 1 << 40
	maxMillis     = 1 << 40
	lastInstant   = spend.Instant(253_402_300_799_999) // the end of the year 9999
)

// checker unpacks an item, and keeps the first thing that is wrong with it.
type checker struct{ err error }

func (c *checker) need(holds bool, format string, args ...any) {
	if !holds && c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

func within[T ~int | ~int64 | ~uint8](c *checker, what string, n, most T) T {
	c.need(n >= 0 && n <= most, "%s of %d is outside 0 to %d", what, n, most)
	return n
}

func (c *checker) time(at spend.Instant) spend.Instant { return within(c, "a time", at, lastInstant) }

func (c *checker) bounded(name string, most int) string {
	drives := func(r rune) bool {
		return r > unicode.MaxASCII && spend.Name(string(r)) != string(r) || unicode.IsControl(r)
	}
	c.need(len(name) <= most && !strings.ContainsFunc(name, drives), "a name is too long, or has control characters")
	return name
}

func (c *checker) name(name string) string { return c.bounded(name, maxNameBytes) }

func (c *checker) key(key string) string { return c.bounded(key, maxKeyBytes) }

func (c *checker) runKey(k runKey) spend.RunKey {
	return spend.RunKey{Client: c.name(k.Client), Scope: c.key(k.Scope), ID: c.key(k.ID)}
}

func (c *checker) usage(u usage, most int64) spend.Usage {
	c.err = cmp.Or(c.err, spend.Usage(u).Check(most))
	return spend.Usage(u)
}

func (c *checker) labels(named map[string]string) (labels spend.Labels) {
	for name, value := range named {
		d, known := spend.DimNamed(name)
		if known {
			labels[d] = c.name(value)
			continue
		}
		c.need(name == spend.Attributes.String(), "%.40q is not a label that this version of gasto knows", name)
		attributes, err := url.ParseQuery(value)
		c.need(err == nil && len(attributes) <= maxAttributes, "the attributes are not a query of up to %d names", maxAttributes)
		for name, values := range attributes {
			attributes[c.name(name)] = []string{c.name(values[0])}
		}
		labels[spend.Attributes] = attributes.Encode()
	}
	return labels
}

func (c *checker) sighting(s *sighting) *spend.Sighting {
	c.need(s.Key != "" && s.Run.ID != "" && s.At != 0, "a call lacks its key, its run or its time")
	c.need(bits.OnesCount8(uint8(s.Source)) == 1 && s.Source <= spend.Import, "%d is not a source", s.Source)
	most := int64(spend.MaxCallCount)
	statedCost := s.Source == spend.Telemetry && s.ClientEstimate != nil
	c.need((s.Kind != spend.Remainder || statedCost) && s.Kind <= spend.Statement, "%d is not a kind of call that can be sent", s.Kind)
	if s.Kind != spend.Single {
		most = spend.MaxTotalsCount
	}
	c.name(s.Service.Tier)
	c.name(s.Service.Unknown)
	return &spend.Sighting{
		Source: s.Source, Kind: s.Kind, Key: c.key(s.Key), Alias: c.key(s.Alias),
		RequestID: c.key(s.RequestID), ResponseID: c.key(s.ResponseID), Session: c.key(s.Session),
		Revision: s.Revision, Span: c.span(s.Span), Run: c.runKey(s.Run), Born: c.time(s.Born), At: c.time(s.At),
		DurationMillis: within(c, "a duration", s.DurationMillis, maxMillis), Labels: c.labels(s.Labels),
		Usage: c.usage(s.Usage, most), Quality: within(c, "a quality", s.Quality, spend.Guessed),
		Service: spend.Service(s.Service), Failed: s.Failed, Billed: s.Billed, ClientEstimate: s.ClientEstimate,
		Reporter: c.key(s.Reporter), ImportID: c.key(s.ImportID), Requests: within(c, "a number of requests", s.Requests, spend.MaxTotalsCount),
		Shape: c.shape(&s.Shape),
	}
}

func (c *checker) size(bytes int64) int64 { return within(c, "a size", bytes, maxTextBytes) }

func (c *checker) text(t text) spend.Text { return spend.Text{Bytes: c.size(t.Bytes), Hash: t.Hash} }

func (c *checker) shape(s *shape) spend.Shape {
	within(c, "a number of inputs or tool uses", max(len(s.Inputs), len(s.Uses)), spend.MaxShapeItems)
	unpacked := spend.Shape{Answer: c.text(s.Answer), Compacted: s.Compacted, CacheMiss: c.name(s.CacheMiss)}
	if up := s.Startup; up != nil {
		within(c, "a number of MCP servers", len(up.MCPServers), spend.MaxShapeItems)
		unpacked.Startup = &spend.Startup{
			SystemBytes: c.size(up.SystemBytes), ToolBytes: c.size(up.ToolBytes),
			MCPServers: each(up.MCPServers, func(p part) spend.Part { return spend.Part{Name: c.name(p.Name), Bytes: c.size(p.Bytes)} }),
		}
	}
	unpacked.Inputs = each(s.Inputs, func(in input) spend.Input {
		within(c, "a number of hashes", len(in.Starts), maxStarts)
		return spend.Input{
			Author: within(c, "an author", in.Author, spend.Tool), At: c.time(in.At), Text: c.text(in.text), Starts: in.Starts,
			Use: in.Use, Failed: in.Failed, WebSearches: within(c, "a count", in.WebSearches, spend.MaxCallCount),
		}
	})
	unpacked.Uses = each(s.Uses, func(u toolUse) spend.ToolUse {
		return spend.ToolUse{ID: u.ID, Name: c.name(u.Name), At: c.time(u.At), Arguments: c.text(u.Arguments), Waits: u.Waits}
	})
	return unpacked
}

func (c *checker) run(r *run) spend.Run {
	c.need(r.ID != "", "a run lacks its id")
	c.need(r.State == "" || r.State.Ended() || r.State.Next() != nil, "%.40q is not a state", r.State)
	return spend.Run{
		RunKey: c.runKey(r.runKey), Parent: c.runKey(r.Parent), Origin: c.runKey(r.Origin),
		Trigger: spend.Trigger(c.name(string(r.Trigger))), State: r.State, ErrorCode: c.name(r.ErrorCode), Labels: c.labels(r.Labels),
		Born: c.time(r.Born), Started: c.time(r.Started), Ended: c.time(r.Ended), HiddenKnown: r.HiddenKnown,
	}
}

func (c *checker) snapshot(s *snapshot) spend.Snapshot {
	c.need(s.Run.ID != "" && s.Run.Scope == "", "a snapshot lacks its session")
	within(c, "a number of models", len(s.Models), maxModels)
	unpacked := spend.Snapshot{Run: c.runKey(s.Run), Epoch: c.time(s.Epoch), At: c.time(s.At), Until: c.time(s.Until), Models: map[string]spend.Usage{}}
	c.need(s.DurationMillis >= 0, "a snapshot's duration is negative")
	unpacked.DurationMillis = s.DurationMillis
	for model, total := range s.Models {
		unpacked.Models[c.name(model)] = c.usage(total, spend.MaxTotalsCount)
	}
	return unpacked
}

func (c *checker) span(s *span) *spend.Span {
	if s == nil {
		return nil
	}
	within(c, "a number of spans", len(s.Holds), MaxItems)
	return &spend.Span{Holds: each(s.Holds, c.key), Instrument: c.name(s.Instrument), Lacks: s.Lacks}
}
