package watch

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"
)

const (
	// Period is how often a server should call Round and Deliver.
	Period = 500 * time.Millisecond
	// roundEvery is the longest time between judgements. Spend that never pauses
	// needs it, and so does silence.
	roundEvery = 10 * time.Minute
	// After a judgement the patrol rests restTimes as long as it took, unless
	// that was less than quick, so that a large history costs a server little.
	restTimes = 50
	quick     = 250 * time.Millisecond
	// bearable is as long as someone who asks will wait for a judgement, rest or no rest.
	bearable = 3 * time.Second
)

// Patrol decides when a server judges its workspaces. It is safe for concurrent use.
type Patrol struct {
	watcher Watcher
	log     *slog.Logger

	mutex sync.Mutex
	// seen counts the writes at the last round, and judged at the last judgement.
	seen, judged int64
	judgedAt     time.Time
	// took is how long the last judgement took.
	took time.Duration
}

// NewPatrol returns a patrol that logs each alert which it fires.
func NewPatrol(w Watcher, log *slog.Logger) *Patrol {
	return &Patrol{watcher: w, log: log, seen: -1, judged: -1, judgedAt: time.Now()}
}

// Round judges new spend once it has stopped coming in, so that half an import
// is taken neither for the baseline nor for a trend.
func (p *Patrol) Round(ctx context.Context) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	writes, err := p.watcher.Writes(ctx)
	if err != nil {
		return err
	}
	still := writes == p.seen
	p.seen = writes
	if (still && writes != p.judged || time.Since(p.judgedAt) >= roundEvery) && !p.resting() {
		return p.judge(ctx, writes)
	}
	return nil
}

// CatchUp judges new spend at once, for someone who asks what alerts there are.
func (p *Patrol) CatchUp(ctx context.Context) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	writes, err := p.watcher.Writes(ctx)
	if err != nil || writes == p.judged || p.took > bearable && p.resting() {
		return err
	}
	return p.judge(ctx, writes)
}

// Outlook is the watcher's, once new spend has been judged.
func (p *Patrol) Outlook(ctx context.Context, workspace string, dismissedToo bool) (Alerts, error) {
	// The job meets the same fault and logs it, and what has fired can still be told.
	_ = p.CatchUp(ctx)
	return p.watcher.Outlook(ctx, workspace, dismissedToo)
}

// Pause holds judgement back until resume is called, as for a first import.
func (p *Patrol) Pause() (resume func()) {
	p.mutex.Lock()
	return p.mutex.Unlock
}

func (p *Patrol) resting() bool {
	return time.Since(p.judgedAt) < min(restTimes*(p.took-quick), 6*roundEvery)
}

func (p *Patrol) judge(ctx context.Context, writes int64) error {
	start := time.Now()
	workspaces, err := p.watcher.reports.Workspaces(ctx)
	for _, workspace := range workspaces {
		fresh, failure := p.watcher.Judge(ctx, workspace)
		if err = errors.Join(err, failure); failure != nil {
			continue
		}
		for _, a := range fresh {
			p.log.Warn("alert", "workspace", workspace, "kind", a.Kind, "summary", a.Summary)
		}
	}
	p.judgedAt = time.Now()
	p.took = time.Since(start)
	if err == nil {
		p.judged = writes
	}
	return err
}
