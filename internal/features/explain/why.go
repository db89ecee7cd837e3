package explain

import (
	"context"
	"fmt"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/diagnose"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// examination is a diagnosis at work in one transaction.
type examination struct {
	*report.View
	book *price.Book
	// examined counts the runs of the diagnosis.
	examined int
	// memos is the work that is worth keeping.
	memos []store.Memo
	// startups has the start-up prompts, in tokens, that runs hand to their forks.
	startups map[spend.RunKey]int64
	// profileCaches has those that were loaded, by number.
	profileCaches map[int64]profileCache
	changedCaches map[int64]bool
}

func (e *Explainer) newExamination(tx *store.Tx, q report.Query) *examination {
	return &examination{
		View: report.NewView(tx, q), book: e.meter.Book(),
		startups: map[spend.RunKey]int64{}, profileCaches: map[int64]profileCache{}, changedCaches: map[int64]bool{},
	}
}

func (x *examination) diagnose() (*diagnose.Diagnosis, error) {
	if x.Narrows() {
		patients, err := x.runsToDiagnose()
		if err != nil {
			return nil, err
		}
		return x.diagnoseAll(patients)
	}

	runsStamp, err := x.Tx.RunsStamp(x.Workspace)
	if err != nil {
		return nil, err
	}
	memo := x.memo("diagnosis")
	memo.Stamp += fmt.Sprint("/", runsStamp)
	d := blankDiagnosis()
	if known, err := x.Tx.Recall(memo, d); known || err != nil {
		return d, err
	}
	patients, err := x.runsToDiagnose()
	if err != nil {
		return nil, err
	}
	if d, err = x.diagnoseAll(patients); err != nil || len(patients) == 0 || len(patients) >= manyRuns { // those are kept by their age
		return d, err
	}
	return d, x.keep(memo, d)
}

// memo names a memo that holds for these rules and prices.
func (x *examination) memo(name string) store.Memo {
	return store.Memo{Workspace: x.Workspace, Name: name, Stamp: diagnose.RulesVersion + "/" + x.book.Fingerprint()}
}

func (x *examination) keep(memo store.Memo, value any) error {
	memo, err := memo.Holding(value)
	x.memos = append(x.memos, memo)
	return err
}

// RunStory is why one run cost what it did. The diagnosis covers the runs below
// it too, and the calls are its own.
type RunStory struct {
	Run report.Run `json:"run"`
	*diagnose.Diagnosis
	Calls []diagnose.Line `json:"calls"`
}

// WhyRun returns the story of the run that a prefix names, over its whole life.
func (e *Explainer) WhyRun(ctx context.Context, q report.Query, prefix string) (story *RunStory, err error) {
	err = e.db.Read(ctx, func(tx *store.Tx) error {
		x := e.newExamination(tx, q)
		runs, err := x.Tree(prefix)
		if err != nil {
			return err
		}
		published, err := x.Publish(runs[:1])
		if err != nil {
			return err
		}
		story = &RunStory{Run: published[0]}
		examiner := x.newExaminer()
		profiles := make([]*diagnose.Profile, len(runs))
		for i, run := range runs {
			if profiles[i], err = x.examineWhole(examiner, run); err != nil {
				return err
			}
			if i == 0 {
				story.Calls = examiner.Story()
			}
		}
		story.Diagnosis = diagnose.Diagnose(profiles)
		return nil
	})
	return story, err
}
