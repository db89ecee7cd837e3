package merge

import (
	"cmp"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// maxSmallBucket is the most calls under one index key that are compared one by one.
	maxSmallBucket = 64
	// neighbours is how many calls of a group are compared on each side of a sighting's time.
	neighbours = 4
	// anyOutput stands for an output count that is not exact, and so may agree with other counts.
	anyOutput = -1
)

// largeBucket indexes the calls under an index key that has many.
//
// A program that sends one prompt again and again puts thousands of calls under one key. Comparing each new sighting
// with all of them would take quadratic time. So the calls are grouped by everything that matching reads except the
// time, and only the nearest in time of each group are compared.
type largeBucket struct {
	groups   []*group
	byOutput map[int64][]*group
	byTraits map[traits]*group
	// groupOf has each call's current group. A call that has changed may still be listed in an earlier one.
	groupOf map[*spend.Call]*group
}

// group has the calls with equal traits, in order of time. All of them are listed under "", and each is also listed
// under the ids of its session, run and trace.
type group struct{ byScope map[string][]member }

type member struct {
	at   spend.Instant
	call *spend.Call
}

// traits is what the rules of matching read of a call, apart from its times and ids.
type traits struct {
	sources  spend.Source
	labels   spend.Labels
	usage    spend.Usage
	lacks    spend.Lacks
	reporter string
	output   int64
	// recorders has a bit for each of spend.Recorders that reported the call.
	recorders uint8

	hasRequestID, hasResponseID, hasSession, inNamedRun, lastedLong bool
}

func traitsOf(call *spend.Call) traits {
	t := traits{
		sources:       call.Sources(),
		usage:         call.Usage,
		lacks:         call.Lacks(),
		reporter:      call.Reporter,
		output:        call.Usage.Output,
		hasRequestID:  call.RequestID != "",
		hasResponseID: call.ResponseID != "",
		hasSession:    call.Session != "",
		inNamedRun:    inNamedRun(&call.Sighting),
		lastedLong:    call.DurationMillis > clockSlack.Milliseconds(),
	}
	compared := [...]spend.Dim{spend.Model, spend.Policy, spend.Client, spend.User, spend.Project, spend.Attributes}
	for _, d := range compared {
		t.labels[d] = call.Labels[d]
	}
	for s := range call.Sightings {
		if i := slices.Index(spend.Recorders[:], recorder(s)); i >= 0 {
			t.recorders |= 1 << i
		}
		if exactOutput(s) != t.output {
			t.output = anyOutput
		}
	}
	return t
}

func exactOutput(s *spend.Sighting) int64 {
	if s.Quality != spend.Final || s.Lacks()&(spend.LacksUsage|spend.LacksReasoning) != 0 || omitsOutput(s) {
		return anyOutput
	}
	return s.Usage.Output
}

// appendScopes appends "" and the ids of the session, run and trace of s, each once.
func appendScopes(scopes []string, s *spend.Sighting) []string {
	ids := []string{"", s.Session, s.Run.ID}
	if s.Span != nil {
		ids = append(ids, traceID(s))
	}
	for _, id := range ids {
		if !slices.Contains(scopes, id) {
			scopes = append(scopes, id)
		}
	}
	return scopes
}

func newLargeBucket() *largeBucket {
	return &largeBucket{byOutput: map[int64][]*group{}, byTraits: map[traits]*group{}, groupOf: map[*spend.Call]*group{}}
}

// put adds a call that is new or has changed.
func (b *largeBucket) put(call *spend.Call) {
	t := traitsOf(call)
	g := b.byTraits[t]
	if g == nil {
		g = &group{byScope: map[string][]member{}}
		b.byTraits[t] = g
		b.groups = append(b.groups, g)
		b.byOutput[t.output] = append(b.byOutput[t.output], g)
	}
	if b.groupOf[call] == g {
		return
	}
	b.groupOf[call] = g
	var scopes []string
	for s := range call.Sightings {
		scopes = appendScopes(scopes, s)
	}
	for _, scope := range scopes {
		members := g.byScope[scope]
		g.byScope[scope] = slices.Insert(members, firstAfter(members, call.At), member{call.At, call})
	}
}

func firstAfter(members []member, at spend.Instant) int {
	i, _ := slices.BinarySearchFunc(members, at+1, func(m member, at spend.Instant) int { return cmp.Compare(m.at, at) })
	return i
}

// appendNear appends the calls that s may pair with, some more than once.
func (b *largeBucket) appendNear(calls []*spend.Call, s *spend.Sighting) []*spend.Call {
	groups := b.groups
	if output := exactOutput(s); output != anyOutput {
		groups = slices.Concat(b.byOutput[output], b.byOutput[anyOutput])
	}
	scopes := appendScopes(nil, s)
	for _, g := range groups {
		for _, scope := range scopes {
			for _, m := range b.nearest(g, scope, s.At) {
				calls = append(calls, m.call)
			}
		}
	}
	return calls
}

// nearest returns a group's members around a time. It removes those that are no longer in the group.
func (b *largeBucket) nearest(g *group, scope string, at spend.Instant) []member {
	stale := func(m member) bool { return m.call.Removed() || b.groupOf[m.call] != g }
	for {
		members := g.byScope[scope]
		middle := firstAfter(members, at)
		from := max(middle-neighbours, 0)
		to := min(middle+neighbours, len(members))
		i := slices.IndexFunc(members[from:to], stale)
		if i < 0 {
			return members[from:to]
		}
		g.byScope[scope] = slices.Delete(members, from+i, from+i+1)
	}
}
