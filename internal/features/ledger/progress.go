package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/rules/loop"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// label gives a declared run's call the labels of its run and its key.
func (p *posting) label(key *access.Key, run *store.Run, s *spend.Sighting) {
	s.Labels = key.Bind(s.Labels.Or(run.Labels))
	s.Reporter = key.Reporter()
	if s.Labels[spend.Purpose] == "" {
		s.Labels[spend.Purpose] = spend.PurposeMain
		if run.ParentRowID != 0 {
			s.Labels[spend.Purpose] = spend.PurposeSubagent
		}
	}
	p.NameProvider(s)
}

// recordOwn records one call of a declared run, and the steps billed beside it.
func (p *posting) recordOwn(run *store.Run, s *spend.Sighting, steps ...wire.Step) error {
	s.Source, s.Run, s.At = spend.API, run.RunKey, cmp.Or(s.At, p.Now)
	s.Key = strconv.FormatInt(run.RowID, 10) + "/" + s.Key
	p.alive(p.Lineage(run))
	batch := spend.Batch{Sightings: []*spend.Sighting{s}}
	for i, step := range steps {
		batch.Sightings = append(batch.Sightings, step.Sighting(s, i))
	}
	_, err := p.Record(batch)
	return cmp.Or(err, fault.AsInvalid(p.CheckOverflow()))
}

// attend counts a call towards those since a person last spoke in its tree.
func (p *posting) attend(run *store.Run, personSpoke bool) {
	line := p.Lineage(run)
	root := p.edit(line[len(line)-1])
	if personSpoke {
		root.SpokeAt, root.Unattended = p.Now, 0
		p.edit(run).Breaker.Interrupt()
	}
	root.Unattended++
}

// ReportTool adds a tool use to a run's history, and books its fee if it has one.
func (r Runs) ReportTool(ctx context.Context, key *access.Key, runID, id string, t spend.ToolReport) (standing Standing, err error) {
	t.Name = spend.Name(t.Name)
	if t.Name == "" || t.DurationMillis < 0 || t.DurationMillis > maxLease.Milliseconds() {
		return standing, fault.Invalid("a tool use needs a name, and a duration from 0 to 30 days")
	}
	if err := cmp.Or(checkID("a tool use", id), checkAmount("a tool's cost", t.Cost)); err != nil {
		return standing, err
	}
	err = r.onRun(ctx, key, runID, &standing, func(p *posting, run *store.Run) error {
		if standing.Repeat, err = p.once(run, spend.ToolEvent, id, t); err != nil {
			return err
		}
		if !standing.Repeat {
			p.alive(p.Lineage(run))
			p.step(run, t)
		}
		if t.Cost != nil && !standing.Repeat {
			s := &spend.Sighting{Key: "tool/" + id, DurationMillis: t.DurationMillis, Billed: t.Cost}
			s.Labels[spend.Model], s.Labels[spend.Purpose] = t.Name, "tool"
			p.label(key, run, s)
			if err := p.recordOwn(run, s); err != nil {
				return err
			}
		}
		standing.Stop = p.verdict(run, 0, false)
		return nil
	})
	return standing, err
}

// Digest hashes what a caller sends to stand for a tool's arguments or result.
// It is zero for nothing.
func Digest(text string) spend.Hash {
	if text == "" {
		return 0
	}
	return spend.Hash(xxh3.HashString(text))
}

// step shows a tool use to the loop breaker. Without its hashes it is like no other.
func (p *posting) step(run *store.Run, t spend.ToolReport) {
	control := p.edit(run)
	unlike := spend.Hash(control.Events)
	use := spend.ToolUse{Name: t.Name, At: p.Now, Arguments: spend.Text{Hash: cmp.Or(t.Arguments, unlike)}, Waits: t.Waits}
	result := spend.Input{At: p.Now + spend.Instant(t.DurationMillis), Text: spend.Text{Hash: cmp.Or(t.Result, unlike)}, Failed: t.Failed}
	control.Breaker.Verdict = control.Breaker.Detector.Step(loop.StepOf(&use, &result))
}

// ReportRound takes the score of a run's next round, counted from 1, and says
// whether to go round again. A retry gets the same answer.
func (r Runs) ReportRound(ctx context.Context, key *access.Key, runID string, number int64, score float64) (round spend.Round, standing Standing, err error) {
	if math.IsNaN(score) || math.IsInf(score, 0) || number < 1 {
		return round, standing, fault.Invalid("a round needs its number, from 1, and a score")
	}
	err = r.onOwnRun(ctx, key, runID, &standing, func(p *posting, run *store.Run) error {
		id := strconv.FormatInt(number, 10)
		control := p.edit(run)
		said, err := p.Tx.EventContent(run.RowID, spend.RoundEvent, id)
		standing.Repeat = said != ""
		switch {
		case err != nil:
			return err
		case standing.Repeat && (json.Unmarshal([]byte(said), &round) != nil || round.Score != score):
			return fault.Conflict("round %d of run %q was sent with another score", number, runID)
		case standing.Repeat:
		case number != control.Rounds+1:
			return fault.Conflict("the next round of run %q is number %d", runID, control.Rounds+1)
		case run.Managed && run.State != spend.Running:
			return fault.Conflict("run %q is %s, and only a running run has rounds", runID, run.State)
		default:
			p.alive(p.Lineage(run))
			control.Rounds = number
			round = p.judgeRound(run, number, score)
			p.remember(run, spend.RoundEvent, id, round)
		}
		standing.Warning = round.Warning
		standing.Stop = p.verdict(run, 0, false)
		if standing.Stop == nil {
			standing.Stop = p.lastRound(run, number, round)
		}
		return nil
	})
	return round, standing, err
}

func (p *posting) judgeRound(run *store.Run, number int64, score float64) spend.Round {
	limits := p.limits([]*store.Run{run})
	_, target := limits.Settings()
	round := spend.Round{Score: score}
	switch most := limits.Limit(limit.MaxRounds); {
	case target > 0 && score >= target:
		round.Stop = "target_score"
	case number >= most:
		round.Stop = "max_rounds"
	case number >= limit.WarnRound:
		round.Warning = fmt.Sprintf("This is round %d of at most %s, and later rounds seldom pay for themselves.", number, limit.MaxRounds.Format(most))
	}
	return round
}

// lastRound returns why a round was the run's last, if it was.
func (p *posting) lastRound(run *store.Run, number int64, round spend.Round) *limit.Refusal {
	switch round.Stop {
	case "max_rounds":
		return p.outOfRounds(run, number)
	case "target_score":
		return limit.TargetRefusal(run.ID, round.Score)
	}
	return nil
}

// outOfRounds tells a run to make do with what it has. That is no failure,
// unless it has gone round again all the same.
func (p *posting) outOfRounds(run *store.Run, number int64) *limit.Refusal {
	limits := p.limits([]*store.Run{run})
	most := limits.Limit(limit.MaxRounds)
	if number < most {
		return nil // it has been lifted since
	}
	o := obstacle{limit.RunRefusal(p.Workspace, run.ID, limit.MaxRounds, number, most), run}
	if pause, _ := limits.Settings(); pause || number > most {
		return p.stop(o)
	}
	return o.Refusal
}
