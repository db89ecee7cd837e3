package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func minutes(n int) time.Time { return morning.Add(time.Duration(n) * time.Minute) }

// ran sets, in the latest snapshot, how long its counter has run.
func (tr *transcript) ran(d time.Duration) *transcript {
	last := &tr.lines[len(tr.lines)-1]
	*last = fmt.Sprintf(`{"totalDuration":%d,`, d.Milliseconds()) + (*last)[1:]
	return tr
}

func TestHiddenSpend(t *testing.T) {
	// origin has logged one unit, and spent one more.
	origin := func() *transcript { return newTranscript("origin", morning).prompt("go").call("a").exit(morning, 2) }
	for name, c := range map[string]struct {
		logs          func() []*transcript
		total, hidden float64 // in units
	}{
		"written twice": {func() []*transcript { return []*transcript{origin().exit(morning, 2)} }, 2, 1},
		"resumed": {func() []*transcript {
			return []*transcript{origin().at(minutes(5)).prompt("on").call("b").exit(morning, 5)}
		}, 5, 3},
		"resumed and still running": {func() []*transcript { return []*transcript{origin().at(minutes(5)).prompt("on").call("b")} }, 3, 1},
		"counter begun again": {func() []*transcript {
			return []*transcript{origin().at(minutes(5)).prompt("on").call("b").exit(minutes(5), 3)}
		}, 5, 3},
		"killed and then resumed": {func() []*transcript {
			return []*transcript{newTranscript("s", morning).call("a").at(minutes(5)).call("b").exit(minutes(5), 2)}
		}, 3, 1},
		"both branches go on": {func() []*transcript {
			o := origin()
			fork := o.fork("fork", minutes(5)).at(minutes(20)).call("f").exit(morning, 6)
			return []*transcript{o.at(minutes(10)).call("b").exit(morning, 4), fork}
		}, 8, 5},
		"a fork that opens with a copied line": {func() []*transcript {
			o := origin()
			fork := o.fork("fork", minutes(5)).at(minutes(20)).call("f").exit(morning, 6)
			fork.lines = fork.lines[1:]
			return []*transcript{o.at(minutes(10)).call("b").exit(morning, 4), fork}
		}, 8, 5},
		"a fork that copies the total": {func() []*transcript {
			o := origin()
			fork := o.fork("fork", minutes(5)).exit(morning, 2).call("f").exit(morning, 4)
			return []*transcript{o, fork}
		}, 4, 2},
		"a fork of a fork": {func() []*transcript {
			o := origin()
			fork := o.fork("fork", minutes(5)).call("f").exit(morning, 4)
			return []*transcript{o, fork, fork.fork("again", minutes(9)).call("g").exit(morning, 6)}
		}, 6, 3},
		"two forks of one origin": {func() []*transcript {
			o := origin()
			return []*transcript{o, o.fork("one", minutes(5)).call("f").exit(morning, 4), o.fork("two", minutes(9)).call("g").exit(morning, 7)}
		}, 9, 6},
		"a fork after a compaction": {func() []*transcript {
			return []*transcript{origin(), newTranscript("fork", minutes(5)).call("f").exit(morning, 4)}
		}, 4, 2},
		"handed over before any total": {func() []*transcript {
			o := newTranscript("origin", morning).call("a")
			return []*transcript{o, o.fork("fork", minutes(5)).call("f").exit(morning, 3)}
		}, 3, 1},
		"a fork whose origin is gone": {func() []*transcript {
			return []*transcript{origin().fork("fork", minutes(5)).call("f").exit(morning, 4)}
		}, 4, 2},
		"two terminals, of which the first leaves last": {func() []*transcript {
			return []*transcript{newTranscript("s", morning).call("a").at(minutes(5)).call("second").exit(minutes(5), 2).
				at(minutes(9)).call("b").exit(morning, 2)}
		}, 4, 1},
		"two terminals, of which the first leaves first": {func() []*transcript {
			return []*transcript{newTranscript("s", morning).call("a").at(minutes(5)).call("second").exit(morning, 1).
				at(minutes(9)).call("again").exit(minutes(5), 3)}
		}, 4, 1},
		"killed between two resumes": {func() []*transcript {
			return []*transcript{origin().ran(time.Minute).at(minutes(5)).call("lost").call("lost too").
				at(minutes(30)).call("b").exit(morning, 4).ran(2*time.Minute).
				at(minutes(50)).call("c").exit(morning, 6).ran(3 * time.Minute)}
		}, 8, 3},
		"two terminals that resumed one total": {func() []*transcript {
			return []*transcript{origin().ran(time.Minute).at(minutes(5)).call("first").call("first again").
				at(minutes(10)).call("second").call("b").call("c").call("d").exit(morning, 7).ran(2*time.Minute).
				at(minutes(20)).call("first at last").exit(morning, 6).ran(17 * time.Minute)}
		}, 11, 3},
		"two terminals whose calls take turns": {func() []*transcript {
			return []*transcript{newTranscript("s", morning).call("a").at(minutes(5)).call("second").call("b").call("c").exit(morning, 3).
				at(minutes(9)).call("again").exit(minutes(5), 4)}
		}, 7, 2},
		"a total that only happens to contain the other terminal's": {func() []*transcript {
			return []*transcript{origin().ran(time.Minute).at(minutes(5)).call("first").call("b").call("c").
				at(minutes(10)).call("second").exit(morning, 3).ran(2*time.Minute).
				at(minutes(20)).call("first at last").exit(morning, 7).ran(17 * time.Minute)}
		}, 8, 2},
		"a new start with the old totals": {func() []*transcript {
			return []*transcript{origin().ran(time.Minute).at(minutes(5)).prompt("on").call("b").exit(minutes(5), 4).ran(2 * time.Minute)}
		}, 4, 2},
		"a new start with new totals": {func() []*transcript {
			return []*transcript{origin().ran(time.Minute).at(minutes(5)).call("b").call("c").exit(minutes(5), 3).ran(2 * time.Minute)}
		}, 5, 2},
		"counted under a profile's name": {func() []*transcript {
			o := origin()
			o.lines[2] = strings.Replace(o.lines[2], "claude-sonnet-4-6", "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc", 1)
			return []*transcript{o}
		}, 2, 1},
		"answered under another model's name": {func() []*transcript {
			o := origin()
			o.lines[1] = strings.Replace(o.lines[1], "claude-sonnet-4-6", "claude-sonnet-4-5", 1)
			return []*transcript{o}
		}, 2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			backwards := c.logs()
			slices.Reverse(backwards)
			for _, order := range [][]*transcript{c.logs(), backwards} {
				h := newHome(t)
				for _, tr := range order {
					h.save(tr).ok("report")
				}
				total := h.total()
				wantUSD(t, "the total", total.Cost, c.total*unitUSD)
				wantUSD(t, "hidden spend", *total.Hidden, c.hidden*unitUSD)
				wantUSD(t, "the purpose unknown", h.by("purpose")["unknown"].Cost, c.hidden*unitUSD)
				h.ok("check")
			}
		})
	}
}

// Sessions are resumed, killed and opened twice at random. What is counted lies
// between the logged calls and what the provider billed. As all calls here are
// alike, totals coincide, and one session in a thousand is a unit too high.
func TestHiddenSpendKeepsWithinWhatWasBilled(t *testing.T) {
	t.Parallel()
	type process struct {
		started time.Time
		units   int
		ran     time.Duration
	}
	h, random := newHome(t), rand.New(rand.NewPCG(1, 2))
	logged, billed := map[string]int{}, map[string]int{}
	for n := range 500 {
		id, epoch := fmt.Sprint("s", n), minutes(n)
		tr := newTranscript(id, epoch).call(id).exit(epoch, 1).ran(2 * time.Second)
		logged[id], billed[id] = 1, 1
		saved, open := process{units: 1, ran: 2 * time.Second}, []*process{}
		for step := range 20 {
			tr.at(tr.now.Add(time.Duration(1+random.IntN(100)) * time.Second))
			action := random.IntN(12)
			if len(open) == 0 || action == 0 && len(open) == 1 {
				open = append(open, &process{tr.now, saved.units, saved.ran})
			}
			i := random.IntN(len(open))
			p := open[i]
			switch action {
			case 1: // it is killed
				open = slices.Delete(open, i, i+1)
			case 2, 3:
				saved = process{units: p.units, ran: p.ran + tr.now.Sub(p.started)}
				tr.exit(epoch, saved.units).ran(saved.ran)
				open = slices.Delete(open, i, i+1)
			case 4: // a hidden call
				p.units++
				billed[id]++
			default:
				tr.call(fmt.Sprint(id, "-", step))
				p.units++
				billed[id]++
				logged[id]++
			}
		}
		h.save(tr)
	}
	found, tooHigh := 0, 0
	for id, row := range h.by("run") {
		units := int(math.Round(row.Cost / unitUSD))
		if units < logged[id] || units > billed[id]+1 {
			t.Errorf("%s counts %d units, of %d logged and %d billed", id, units, logged[id], billed[id])
		}
		found += units - logged[id]
		tooHigh += max(units-billed[id], 0)
	}
	if found < 200 || tooHigh > 1 {
		t.Errorf("%d hidden units were found, and %d sessions are too high", found, tooHigh)
	}
}

func TestHiddenSpendIsUnknownAndNotZero(t *testing.T) {
	h := newHome(t).save(newTranscript("old", morning).call("a"))
	if hidden := h.total().Hidden; hidden != nil {
		t.Errorf("hidden spend is %v", *hidden)
	}
	wantText(t, h.ok(), "Hidden spend is unknown")

	h.save(newTranscript("new", minutes(5)).call("b").exit(minutes(5), 3))
	wantText(t, h.ok(), "$0.09 of it is hidden", "1 of 2 runs")
	if rows := h.by("run"); rows["old"].Hidden != nil || rows["new"].Hidden == nil || rows["new"].Calls != 1 {
		t.Errorf("by run: %+v", rows)
	}
}

func TestForkNamesItsOriginInAnyOrderOfImport(t *testing.T) {
	origin := newTranscript("z-origin", morning).call("a").call("b")
	h := newHome(t).save(origin.fork("a-fork", minutes(5)).call("c"))
	wantUSD(t, "the fork alone", h.by("run")["a-fork"].Cost, 3*unitUSD)

	var list struct{ Runs []listedRun }
	h.save(origin).json(&list, "runs")
	fork, first := list.Runs[0], list.Runs[1]
	wantUSD(t, "the fork", fork.Cost, unitUSD)
	wantUSD(t, "the origin", first.Cost, 2*unitUSD)
	if fork.ForkedFrom != "z-origin" || fork.Parent != nil || first.ForkedFrom != "" {
		t.Errorf("got %+v", list.Runs)
	}
}
