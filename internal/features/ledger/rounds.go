package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// ReportRound takes the score of a run's next round, counted from 1, and says
// whether to do another round. A retry gets the same answer.
func (r Runs) ReportRound(
	ctx context.Context, key *access.Key, runID string, number int64, score float64,
) (round spend.Round, status Standing, err error) {
	if math.IsNaN(score) || math.IsInf(score, 0) || number < 1 {
		return round, status, fault.Invalid("a round needs its number, from 1, and a score")
	}
	err = r.onOwnRun(ctx, key, runID, &status, func(p *posting, run *store.Run) error {
		id := strconv.FormatInt(number, 10)
		control := p.editControl(run)
		stored, err := p.Tx.Events().Content(run.RowID, spend.RoundEvent, id)
		status.Repeat = stored != ""
		switch {
		case err != nil:
			return err
		case status.Repeat && (json.Unmarshal([]byte(stored), &round) != nil || round.Score != score):
			return fault.Conflict("round %d of run %q was sent with another score", number, runID)
		case status.Repeat:
		case number != control.Rounds+1:
			return fault.Conflict("the next round of run %q is number %d", runID, control.Rounds+1)
		case run.Declared && run.State != spend.Running:
			return fault.Conflict("run %q is %s, and only a running run has rounds", runID, run.State)
		default:
			p.renewLeases(p.Lineage(run))
			control.Rounds = number
			round = p.judgeRound(run, number, score)
			p.addEvent(run, spend.RoundEvent, id, round)
		}
		status.Warning = round.Warning
		status.Stop = p.enforceLimits(run, 0, false)
		if status.Stop == nil {
			status.Stop = p.lastRound(run, number, round)
		}
		return nil
	})
	return round, status, err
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
		round.Warning = fmt.Sprintf("This is round %d of at most %s, and later rounds seldom pay for themselves.",
			number, limit.MaxRounds.Format(most))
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

// outOfRounds tells a run to end with the result that it has. That fails the run only
// if it has already done a round too many.
func (p *posting) outOfRounds(run *store.Run, number int64) *limit.Refusal {
	limits := p.limits([]*store.Run{run})
	most := limits.Limit(limit.MaxRounds)
	if number < most {
		return nil // it has been lifted since
	}
	denied := denial{limit.RunRefusal(p.Workspace, run.ID, limit.MaxRounds, number, most), run}
	if pause, _ := limits.Settings(); pause || number > most {
		return p.stop(denied)
	}
	return denied.Refusal
}
