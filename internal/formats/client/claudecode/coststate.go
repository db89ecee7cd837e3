package claudecode

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/client/jsonlog"
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/spend"
)

// costState reads the client's running total, which it writes when it exits.
func (p *parser) costState(l *line) error {
	models, err := decodeModels(jsonscan.New(l.modelUsage))
	if err != nil {
		return fmt.Errorf("in modelUsage: %w", err)
	}
	snapshot := spend.Snapshot{Epoch: spend.Instant(jsonscan.New(l.startTime).Int()), Models: models}
	snapshot.DurationMillis = max(jsonscan.New(l.totalDuration).Int(), 0)
	snapshot.At = cmp.Or(p.Latest, snapshot.Epoch)
	if snapshot.At <= 0 {
		return errors.New("a cost-state line with no startTime, and no line with a time before it")
	}

	root := p.thread(l, snapshot.At)
	root.Run.HiddenKnown = true
	snapshot.Run = root.Run.RunKey
	p.batch.Snapshots = append(p.batch.Snapshots, snapshot)
	if n := len(p.Snapshots); n == 0 || !maps.Equal(p.Snapshots[n-1].Models, snapshot.Models) {
		p.Snapshots = append(p.Snapshots, snapshot)
	}
	return nil
}

func decodeModels(s *jsonscan.Scanner) (map[string]spend.Usage, error) {
	totals := map[string]spend.Usage{}
	for models := s.Object(); models.Next(); {
		var usage spend.Usage
		var written int64
		counts := map[string]*int64{
			"inputTokens": &usage.Input, "cacheReadInputTokens": &usage.CacheRead, "outputTokens": &usage.Output,
			"cacheCreationInputTokens": &written, "cacheCreationEphemeral1hInputTokens": &usage.CacheWrite1h,
			"webSearchRequests": &usage.WebSearches,
		}
		for o := s.Object(); o.Next(); {
			if count := counts[string(o.Key)]; count != nil {
				*count = s.Int()
			}
		}
		usage.CacheWrite5m = written - usage.CacheWrite1h
		if err := usage.Check(spend.MaxTotalsCount); err != nil {
			return nil, err
		}
		// The suffix marks the long context window. The calls' lines name the model without it.
		model := strings.TrimSuffix(jsonlog.Name(models.Key), "[1m]")
		totals[model] = totals[model].Plus(usage)
	}
	return totals, s.Err()
}

// advanceClock notes a line's time. The snapshots just before the line are
// reported again, with that time as their Until.
func (p *parser) advanceClock(at spend.Instant) {
	if at == 0 {
		return
	}
	p.Born = cmp.Or(p.Born, at)
	p.Latest = at
	for _, snapshot := range p.Snapshots {
		snapshot.Until = at
		p.batch.Snapshots = append(p.batch.Snapshots, snapshot)
	}
	p.Snapshots = nil
}
