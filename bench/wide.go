package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/spend"
)

func init() {
	benchmarks["wide"] = func(flags *flag.FlagSet) func(*session) error {
		var w wide
		flags.IntVar(&w.rounds, "rounds", 3, "how many `times` to run each")
		flags.StringVar(&w.only, "shape", "", "only the shape whose name holds this `word`")
		return w.measure
	}
}

// wide times every command, route and page on a small and a large history of each shape.
type wide struct {
	rounds int
	only   string
}

const (
	// wideGrowth is how many times larger the large history is.
	wideGrowth = 50
	// noise is the smallest time that is used as the base of a ratio.
	noise = elapsed(5 * time.Millisecond)
)

//go:embed wide_script.txt
var wideScript string

// part is some steps of the script, which run in turn in each round.
type part struct {
	name  string
	steps []string
}

func wideParts() (parts []part) {
	for line := range strings.Lines(wideScript) {
		line = strings.TrimSpace(line)
		switch {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			parts = append(parts, part{name: strings.Trim(line, "[]")})
		default:
			parts[len(parts)-1].steps = append(parts[len(parts)-1].steps, line)
		}
	}
	return parts
}

// timing is how long a step took in each round.
type timing struct {
	step   string
	rounds []elapsed
}

func (t timing) median() elapsed { return median(t.rounds) }

// what returns the step without its mode or its body.
func (t timing) what() string {
	if at := strings.Index(t.step, "gasto "); at >= 0 {
		return t.step[at:]
	}
	return strings.Join(strings.Fields(t.step)[:2], " ")
}

// String also shows the first round if it was much slower, as when it filled a cache.
func (t timing) String() string {
	if first := t.rounds[0]; first > 2*max(t.median(), noise) {
		return fmt.Sprintf("%s (first %s)", t.median(), first)
	}
	return t.median().String()
}

func (w *wide) measure(s *session) error {
	var heading string
	var columns [][]timing
	for _, sh := range shapes {
		if !strings.Contains(sh.name, w.only) {
			continue
		}
		small, err := w.timeAll(s, sh, sh.large/wideGrowth)
		if err != nil {
			return err
		}
		large, err := w.timeAll(s, sh, sh.large)
		if err != nil {
			return err
		}
		heading += fmt.Sprintf("\t%d %s\t%d", sh.large/wideGrowth, sh.name, sh.large)
		columns = append(columns, small, large)
		base := func(i int) elapsed { return max(small[i].median(), noise) }
		worst := 0
		growth := func(i int) float64 { return float64(large[i].median()) / float64(base(i)) }
		for i := range large {
			if growth(i) > growth(worst) {
				worst = i
			}
		}
		// Twice the growth leaves room for sorting, and for what no longer fits a cache.
		what := fmt.Sprintf("%d times the %s, at worst: %s", wideGrowth, sh.name, large[worst].what())
		atMost(s, what, large[worst].median(), base(worst), 2*wideGrowth)
	}
	if len(columns) == 0 {
		return fmt.Errorf("no shape has %q in its name", w.only)
	}
	return writeTimings(os.Stdout, heading, columns)
}

func writeTimings(out io.Writer, heading string, columns [][]timing) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, heading)
	for i := range columns[0] {
		row := columns[0][i].what()
		for _, column := range columns {
			row += "\t" + column[i].String()
		}
		_, _ = fmt.Fprintln(table, row)
	}
	return table.Flush() // Flush returns the error of any failed write.
}

func (w *wide) timeAll(s *session, sh shape, units int) (all []timing, err error) {
	t := newTeam()
	sh.make(t, units)
	runner, err := s.newScriptRunner(t)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, runner.close()) }()
	if err := runner.checkScript(wideParts()); err != nil {
		return nil, err
	}
	err = s.withMeter(runner.home, func(ctx context.Context, m *meter.Meter) error {
		_, err := m.Record(ctx, spend.DefaultWorkspace, t.batch)
		return err
	})
	t.batch = spend.Batch{}
	for _, p := range wideParts() {
		if err != nil {
			break
		}
		var timings []timing
		timings, err = runner.runPart(p, w.rounds)
		all = append(all, timings...)
	}
	return all, err
}
