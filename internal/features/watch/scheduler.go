package watch

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/store"
)

const (
	// PollInterval is how often a server should call Scheduler.Poll and Watcher.Deliver.
	PollInterval = 500 * time.Millisecond
	// evaluateEvery is the usual longest time between evaluations. Without it there would be
	// none while spend arrives without a pause, or while none arrives at all.
	evaluateEvery = 10 * time.Minute
	// After an evaluation there is a cooldown, so that a large history costs a server little. It lasts
	// cooldownFactor times as long as the evaluation took beyond fastEvaluation, up to maxCooldown.
	cooldownFactor = 50
	fastEvaluation = 250 * time.Millisecond
	maxCooldown    = time.Hour
	// maxRequestWait is the longest evaluation that a request for alerts runs even during a cooldown.
	maxRequestWait = 3 * time.Second
)

// Scheduler decides when a server evaluates its workspaces. It is safe for concurrent use.
type Scheduler struct {
	watcher Watcher
	log     *slog.Logger

	mutex sync.Mutex
	// polled and evaluated are the values of writePosition at the last poll and the last successful evaluation.
	polled, evaluated int64
	evaluatedAt       time.Time
	// took is how long the last evaluation took.
	took time.Duration
}

// NewScheduler returns a scheduler that logs each alert that is raised.
func NewScheduler(w Watcher, log *slog.Logger) *Scheduler {
	return &Scheduler{watcher: w, log: log, polled: -1, evaluated: -1, evaluatedAt: time.Now()}
}

// Poll evaluates new spend once it has stopped arriving, so that half an import
// is not mistaken for the baseline or for a trend.
func (s *Scheduler) Poll(ctx context.Context) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	position, err := s.writePosition(ctx)
	if err != nil {
		return err
	}
	quiet := position == s.polled
	s.polled = position
	due := quiet && position != s.evaluated || time.Since(s.evaluatedAt) >= evaluateEvery
	if !due || s.inCooldown() {
		return nil
	}
	return s.evaluateAll(ctx, position)
}

// AlertsAndTrends evaluates any new spend, and then returns Watcher.AlertsAndTrends.
func (s *Scheduler) AlertsAndTrends(ctx context.Context, workspace string, dismissedToo bool) (Alerts, error) {
	// Poll gets the same error, which is then logged. The alerts already raised can still be returned.
	_ = s.evaluateNow(ctx)
	return s.watcher.AlertsAndTrends(ctx, workspace, dismissedToo)
}

// Pause blocks evaluations until resume is called, for example during a first import.
func (s *Scheduler) Pause() (resume func()) {
	s.mutex.Lock()
	return s.mutex.Unlock
}

// evaluateNow evaluates new spend without waiting for it to stop arriving.
func (s *Scheduler) evaluateNow(ctx context.Context) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	position, err := s.writePosition(ctx)
	if err != nil || position == s.evaluated || s.took > maxRequestWait && s.inCooldown() {
		return err
	}
	return s.evaluateAll(ctx, position)
}

// writePosition returns a number that changes as calls are stored. It is very cheap to read.
func (s *Scheduler) writePosition(ctx context.Context) (int64, error) {
	return store.ReadValue(ctx, s.watcher.db, func(tx *store.Tx) (int64, error) {
		return tx.Calls().LastBlockID()
	})
}

func (s *Scheduler) inCooldown() bool {
	return time.Since(s.evaluatedAt) < min(cooldownFactor*(s.took-fastEvaluation), maxCooldown)
}

func (s *Scheduler) evaluateAll(ctx context.Context, position int64) error {
	repricing, err := store.ReadValue(ctx, s.watcher.db, func(tx *store.Tx) (store.Repricing, error) {
		return tx.Settings().Repricing()
	})
	if err != nil || repricing.UnderWay() { // New prices beside old ones would look like a change in spend.
		return err
	}
	start := time.Now()
	workspaces, err := s.watcher.reports.Workspaces(ctx)
	for _, workspace := range workspaces {
		raised, failure := s.watcher.Evaluate(ctx, workspace)
		if failure != nil {
			err = errors.Join(err, failure)
			continue
		}
		for _, a := range raised {
			s.log.Warn("alert", "workspace", workspace, "kind", a.Kind, "summary", a.Summary)
		}
	}
	s.evaluatedAt = time.Now()
	s.took = time.Since(start)
	if err == nil {
		s.evaluated = position
	}
	return err
}
