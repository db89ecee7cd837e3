package explain

import (
	"fmt"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/diagnose"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// analysis is a view of the selected spend, with the prices and caches that diagnoses and replays need.
type analysis struct {
	*report.View
	book *price.Book
	// runCount is the number of runs that diagnoseRuns was given.
	runCount int
	// toCache has the results to store once the read transaction has ended.
	toCache []store.CachedResult
	// startups has the size in tokens of the start-up prompt that each run's forks inherit.
	startups map[spend.RunKey]int64
	// profileCaches has the caches that were loaded, by number, and changedCaches marks those to store again.
	profileCaches map[int64]profileCache
	changedCaches map[int64]bool
}

func (e *Explainer) newAnalysis(tx *store.Tx, q report.Query) *analysis {
	return &analysis{
		View:          report.NewView(tx, q),
		book:          e.meter.Book(),
		startups:      map[spend.RunKey]int64{},
		profileCaches: map[int64]profileCache{},
		changedCaches: map[int64]bool{},
	}
}

// diagnose diagnoses the selected spend. The diagnosis of a whole workspace is cached until a run changes.
func (a *analysis) diagnose() (*diagnose.Diagnosis, error) {
	if a.Narrows() {
		return a.diagnoseSelected()
	}
	runsStamp, err := a.Tx.Runs().Fingerprint(a.Workspace)
	if err != nil {
		return nil, err
	}
	key := a.cacheKey("diagnosis")
	key.Fingerprint += fmt.Sprint("/", runsStamp)
	d := emptyDiagnosis()
	if found, err := a.Tx.CachedResults().Load(key, d); found || err != nil {
		return d, err
	}
	d, err = a.diagnoseSelected()
	// Explainer.diagnose caches a diagnosis of very many runs, by its age.
	if err != nil || a.runCount == 0 || a.runCount >= manyRuns {
		return d, err
	}
	return d, a.cacheLater(key, d)
}

func (a *analysis) diagnoseSelected() (*diagnose.Diagnosis, error) {
	selected, err := a.selectRuns()
	if err != nil {
		return nil, err
	}
	return a.diagnoseRuns(selected)
}

// emptyDiagnosis is what a cached diagnosis is decoded into. Its lists are empty rather
// than nil, because the encoding leaves out empty lists.
func emptyDiagnosis() *diagnose.Diagnosis {
	return &diagnose.Diagnosis{Findings: []diagnose.Finding{}, Warnings: []diagnose.Warning{}}
}

// cacheKey identifies a cached result that is valid for the current rules and prices.
func (a *analysis) cacheKey(name string) store.CachedResult {
	fingerprint := diagnose.RulesVersion + "/" + a.book.Fingerprint()
	return store.CachedResult{Workspace: a.Workspace, Name: name, Fingerprint: fingerprint}
}

// cacheLater encodes a value, and adds it to toCache.
func (a *analysis) cacheLater(key store.CachedResult, value any) error {
	result, err := key.WithValue(value)
	a.toCache = append(a.toCache, result)
	return err
}
