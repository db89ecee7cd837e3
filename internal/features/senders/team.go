package senders

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/merge"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

const (
	// silentAfter outlasts a long weekend.
	silentAfter = 5 * 24 * time.Hour
	// teamMemory is how long someone who has left is still listed.
	teamMemory = 90 * 24 * time.Hour
	// behindAfter is how far telemetry may trail the same user's logs.
	behindAfter = 24 * time.Hour
)

// Team is those who send to a workspace, the ones that need a look first.
type Team struct {
	Members []Member `json:"members"`
}

// Member is a user, or a key whose calls name none. Times are to a quarter of an hour.
type Member struct {
	Name      string     `json:"name"`
	Kind      string     `json:"kind" enum:"user,key"`
	State     string     `json:"state" enum:"silent,no_telemetry,never,ok"`
	Last      *time.Time `json:"last_call_at"`
	Telemetry *time.Time `json:"last_telemetry_at"`
}

// The states of a member, the most pressing first.
const (
	Silent      = "silent"
	NoTelemetry = "no_telemetry" // it stopped, while other sources go on
	NeverHeard  = "never"
	Heard       = "ok"
)

type memberName struct{ name, kind string }

type heard struct{ last, telemetry spend.Instant }

// Team returns when each user was last heard from, and the agent keys that never were.
func (s Senders) Team(ctx context.Context, workspace string, now time.Time) (Team, error) {
	members := map[memberName]heard{}
	used := map[string]bool{}
	logins := map[string]bool{}
	err := s.db.Read(ctx, func(tx *store.Tx) error {
		v := report.NewView(tx, report.Query{Workspace: workspace, Since: spend.InstantOf(now.Add(-teamMemory)).Truncate(store.Quarter), Until: math.MaxInt64, Now: now})
		user := report.DimensionNamed(spend.User.String())
		key := report.DimensionNamed(access.KeyAttribute)
		login := report.DimensionNamed(merge.LoginAttribute)
		err := v.Scan([]report.Dimension{user}, func(l *report.Line) {
			who := memberName{user.Value(l, &v.Query), "user"}
			keyName := key.Value(l, &v.Query)
			used[keyName] = true
			if who.name == "" {
				who = memberName{keyName, "key"}
			}
			logins[login.Value(l, &v.Query)] = true
			h := members[who]
			h.last = max(h.last, l.Quarter)
			if l.Sources&spend.Telemetry != 0 {
				h.telemetry = max(h.telemetry, l.Quarter)
			}
			members[who] = h
		})
		if err != nil {
			return err
		}
		keys, err := tx.Keys()
		for _, k := range keys {
			if k.Workspace != workspace || k.Revoked != 0 || k.Role != access.Agent || used[k.Name] {
				continue
			}
			who := memberName{k.Labels[spend.User], "user"}
			if who.name == "" {
				who = memberName{k.Name, "key"}
			}
			if _, known := members[who]; !known {
				members[who] = heard{}
			}
		}
		return err
	})
	delete(members, memberName{"", "key"}) // the server's own logs and imports
	for name := range logins {
		// What is left under a login name is from before its owner's telemetry began.
		if who := (memberName{name, "user"}); members[who].telemetry == 0 {
			delete(members, who)
		}
	}
	return newTeam(members, spend.InstantOf(now)), err
}

func newTeam(members map[memberName]heard, now spend.Instant) Team {
	team := Team{Members: []Member{}}
	for who, h := range members {
		team.Members = append(team.Members, Member{who.name, who.kind, h.state(now), h.last.TimeOrNil(), h.telemetry.TimeOrNil()})
	}
	order := []string{Silent, NoTelemetry, NeverHeard, Heard}
	slices.SortFunc(team.Members, func(a, b Member) int {
		return cmp.Or(slices.Index(order, a.State)-slices.Index(order, b.State), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	return team
}

func (h heard) state(now spend.Instant) string {
	switch {
	case h.last == 0:
		return NeverHeard
	case now.Sub(h.last) > silentAfter:
		return Silent
	case h.telemetry != 0 && h.last.Sub(h.telemetry) > behindAfter:
		return NoTelemetry
	}
	return Heard
}
