package merge

import (
	"cmp"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

// A program that sends one prompt again and again files thousands of calls under
// one hint. Comparing each new sighting with all of them would take quadratic
// time. So they are grouped by all that decides a pairing but the time, and only
// the nearest of each group are compared.

const (
	// crowdSize is how many calls under one hint are compared one by one.
	crowdSize = 64
	// neighbours is how many of a group are compared on each side of a time.
	neighbours = 4
	// anyOutput stands for an output that may agree with other counts than its own.
	anyOutput = -1
)

// crowd indexes the calls under one hint.
type crowd struct {
	groups     []*group
	byOutput   map[int64][]*group
	byLikeness map[likeness]*group
	// groupOf has each call's present group. Its places in others are out of date.
	groupOf map[*spend.Call]*group
}

// group has calls of one likeness in order of time: all of them under "", and
// each also under the names of its session, run and trace.
type group struct{ byTie map[string][]member }

type member struct {
	at   spend.Instant
	call *spend.Call
}

// likeness is what the rules of pairing read of a call, less its times and names.
type likeness struct {
	sources  spend.Source
	labels   spend.Labels
	usage    spend.Usage
	lacks    spend.Lacks
	reporter string
	output   int64
	// recorders has a bit for each of spend.Recorders that tells of the call.
	recorders uint8

	hasRequestID, hasResponseID, hasSession, inNamedRun, lastedLong bool
}

func likenessOf(call *spend.Call) likeness {
	l := likeness{
		sources: call.Sources(), usage: call.Usage, lacks: call.Lacks(), reporter: call.Reporter, output: call.Usage.Output,
		hasRequestID: call.RequestID != "", hasResponseID: call.ResponseID != "", hasSession: call.Session != "",
		inNamedRun: inNamedRun(&call.Sighting), lastedLong: call.DurationMillis > clockSlack.Milliseconds(),
	}
	for _, d := range [...]spend.Dim{spend.Model, spend.Policy, spend.Client, spend.User, spend.Project, spend.Attributes} {
		l.labels[d] = call.Labels[d]
	}
	for s := range call.Sightings {
		if i := slices.Index(spend.Recorders[:], recorder(s)); i >= 0 {
			l.recorders |= 1 << i
		}
		if exactOutput(s) != l.output {
			l.output = anyOutput
		}
	}
	return l
}

func exactOutput(s *spend.Sighting) int64 {
	if s.Quality != spend.Final || s.Lacks()&(spend.LacksUsage|spend.LacksReasoning) != 0 || omitsOutput(s) {
		return anyOutput
	}
	return s.Usage.Output
}

// appendTies appends the names by which s can be known to share a session or a run.
func appendTies(ties []string, s *spend.Sighting) []string {
	names := []string{"", s.Session, s.Run.ID}
	if s.Span != nil {
		names = append(names, trace(s))
	}
	for _, name := range names {
		if !slices.Contains(ties, name) {
			ties = append(ties, name)
		}
	}
	return ties
}

func newCrowd() *crowd {
	return &crowd{byOutput: map[int64][]*group{}, byLikeness: map[likeness]*group{}, groupOf: map[*spend.Call]*group{}}
}

// put adds a call that is new or has changed.
func (c *crowd) put(call *spend.Call) {
	like := likenessOf(call)
	g := c.byLikeness[like]
	if g == nil {
		g = &group{byTie: map[string][]member{}}
		c.byLikeness[like] = g
		c.groups = append(c.groups, g)
		c.byOutput[like.output] = append(c.byOutput[like.output], g)
	}
	if c.groupOf[call] == g {
		return
	}
	c.groupOf[call] = g
	var ties []string
	for s := range call.Sightings {
		ties = appendTies(ties, s)
	}
	for _, tie := range ties {
		members := g.byTie[tie]
		g.byTie[tie] = slices.Insert(members, firstAfter(members, call.At), member{call.At, call})
	}
}

func firstAfter(members []member, at spend.Instant) int {
	i, _ := slices.BinarySearchFunc(members, at+1, func(m member, at spend.Instant) int { return cmp.Compare(m.at, at) })
	return i
}

// appendNear appends the calls that s may pair with, some more than once.
func (c *crowd) appendNear(calls []*spend.Call, s *spend.Sighting) []*spend.Call {
	groups := c.groups
	if output := exactOutput(s); output != anyOutput {
		groups = slices.Concat(c.byOutput[output], c.byOutput[anyOutput])
	}
	ties := appendTies(nil, s)
	for _, g := range groups {
		for _, tie := range ties {
			for _, m := range c.nearest(g, tie, s.At) {
				calls = append(calls, m.call)
			}
		}
	}
	return calls
}

// nearest returns a group's members around a time, and drops those that have left it.
func (c *crowd) nearest(g *group, tie string, at spend.Instant) []member {
	left := func(m member) bool { return m.call.Source == 0 || c.groupOf[m.call] != g }
	for {
		members := g.byTie[tie]
		middle := firstAfter(members, at)
		from := max(middle-neighbours, 0)
		to := min(middle+neighbours, len(members))
		i := slices.IndexFunc(members[from:to], left)
		if i < 0 {
			return members[from:to]
		}
		g.byTie[tie] = slices.Delete(members, from+i, from+i+1)
	}
}
