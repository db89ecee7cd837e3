package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/spend"
	_ "github.com/gasto-dev/gasto/internal/testsupport/seeded"
)

// reading is the result of reading a table.
type reading struct {
	spend.Batch
	table   *Table
	skipped []string
}

func tryRead(content string, options Options) (r reading, err error) {
	r.table, err = Open(func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }, options)
	if err != nil {
		return r, err
	}
	err = r.table.Read(
		func(batch spend.Batch) error { r.Append(batch); return nil },
		func(line int64, err error) { r.skipped = append(r.skipped, fmt.Sprintf("%d: %v", line, err)) })
	return r, err
}

func read(t rapid.TB, content string, options Options) reading {
	t.Helper()
	r, err := tryRead(content, options)
	if err != nil {
		t.Fatalf("%v, reading:\n%s", err, content)
	}
	return r
}

// bill formats the billed values of each row, in an order that does not depend on the table's.
func (r reading) bill() string {
	lines := slices.Clone(r.skipped)
	for _, s := range r.Sightings {
		billed := "-"
		if s.Billed != nil {
			billed = s.Billed.Decimal()
		}
		lines = append(lines, fmt.Sprint(s.Key, s.Kind, s.Run, s.At.Time(), s.Labels, s.Usage, billed))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

const clean = `run_id,timestamp,agent,model,input_tokens,output_tokens,cost_usd
007,2026-09-02T10:00:00Z,café,gpt-5,2128,236,0.125
r2,2026-09-13T15:30:00Z,café,gpt-5,1650988,1000,1234.5
,2026-09-14T00:00:00Z,café,gpt-5,12,3,
`

func TestAsPeopleSaveIt(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	want := read(t, clean, Options{}).bill()
	for name, content := range map[string]string{
		"byte-order mark": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":          utf16,
		"bare returns":    strings.ReplaceAll(clean, "\n", "\r"),
		"titles":          "Agent costs, September\n\nmodel,all\n" + clean + ",,,,,,\n  \n",
		"totals":          clean + "Total,,,,1653128,1239,1234.625\n",
		"bare totals":     clean + ",,,,1653128,1239,1234.625\n",
		"joined":          clean + "run_id,timestamp,agent,model,input_tokens,output_tokens,cost_usd\n",
		"German": "sep=;\nRun ID;Timestamp;Agent;Model;Input Tokens;Output Tokens;Cost ($)\n" +
			"7;02.09.2026 10:00;café;GPT-5;2.128;236;0,125 $\nr2;13.09.2026 15:30;Café;GPT-5;1.650.988;1.000;1.234,50 $\n" +
			";14.09.2026;cafe\u0301;GPT-5;12;3;\n",
		"American": "cost,completion_tokens,prompt_tokens,model,agent,date,time,session,note\n" +
			"n/a,3,12.0,gpt-5,café,9/14/26,12:00 AM,,a 5\" disk\n" +
			"\"$1,234.50\",\"1,000\",\"1,650,988\",gpt-5,café,9/13/26,3:30 PM,r2,\n$0.125,236,\"2,128\",gpt-5,café,9/2/26,10:00 AM,7,\n",
		"JSON Lines": `{"runId":7,"ts":1788343200,"agent":"café","model":"gpt-5","usage":{"input_tokens":2128,"output_tokens":236},"cost":1.25e-1}
{"run_id":"r2","ts":1789313400000,"agent":"café","model":"gpt-5","input":"Hello","prompt_tokens":"1650988","completion_tokens":1000,"cost":1234.5}
{"date":"14 Sept 2026","agent":"café","model":"gpt-5","tokens":{"input":12,"output":3},"cost":null}`,
	} {
		if got := read(t, content, Options{}).bill(); got != want {
			t.Errorf("%s gives\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	check := func(content string, line int64, want string) {
		t.Helper()
		_, err := tryRead(content, Options{})
		if r, ok := errors.AsType[*UnreadableError](err); !ok || r.Line != line || !strings.Contains(r.Error(), want) {
			t.Errorf("%.80q gives %#v (%[2]v), want line %d: %s", content, err, line, want)
		}
	}
	check("date,cost\n03/03/2026,1\n01/02/2026,1\n", 3, "--date-order")
	check("date,cost\n13/01/2026,1\n01/13/2026,1\n01/02/2026,1\n", 4, "--date-order")
	check("date;cost\n2026-01-02;1.234\n", 2, `"1.234" may be`)
	check("date,cost\n2026-01-02,\"1,234\"\n", 2, "--decimal")
	check("date;cost\n2026-01-02;1.5\n2026-01-02;1,5\n2026-01-02;1,234\n", 4, "--decimal")
	check("date;input;output;cost\n2026-01-02;2.128;1;1.234\n", 2, "--decimal")
	check("date,cost,note\n2026-01-02,1,\"open\n2026-01-03,1,x\n", 2, "quote")
	check("date,cost,note\n2026-01-02,1,5\"\n2026-01-02,1,\"open\n2026-01-03,1,x\n", 3, "quote")
	check("date,cost,note\n2026-01-02,1,\n2026-01-02,1,\""+strings.Repeat("x", maxRowBytes+2*HeadBytes), 2, "limit")
	check("date,cost,agent\n2026-01-02,1,caf\xe9\n", 2, "UTF-8")
	check("date,cost,cost\n", 1, "two columns")
	check("model,cost\ngpt-5,1\n", 1, "--column timestamp=")
	check("date,model,input_tokens,answer_toks,cost\n2026-01-02,gpt-5,1,1,1\n", 1, "answer_toks")
	check("date,model,input,output,written_to_cache\n2026-01-02,gpt-5,1,1,1\n", 1, "--column cache_write_tokens=")
	check("date,model,input,output,cache_hit_tokens\n2026-01-02,gpt-5,1,1,1\n", 1, "--column cache_read_tokens=")
	check("date,input_tokens,output_tokens\n2026-01-02,1,1\n", 1, "--set model=")
}

func TestOptionsResolveAmbiguity(t *testing.T) {
	const content = "date;cost\n01/02/2026 09:00;1.234\n"
	east := time.FixedZone("", 3600)
	for want, options := range map[string]Options{
		"02-01 08:00 1.234": {DateOrder: DayFirst, Decimal: Point, Zone: east},
		"01-02 09:00 1234":  {DateOrder: MonthFirst, Decimal: Comma},
	} {
		s := read(t, content, options).Sightings[0]
		if got := s.At.Time().Format("01-02 15:04 ") + s.Billed.Decimal(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBadRows(t *testing.T) {
	for row, want := range map[string]string{
		"a,2026-02-30,m,1,0,1,":           "not a date",
		"a,soon,m,1,0,1,":                 "not a time",
		"a,2026-02-01 10:00 EST,m,1,0,1,": "not a time",
		"a,,m,1,0,1,":                     "no timestamp",
		"a,2026-02-01,m,-1,0,1,":          "not a count",
		"a,2026-02-01,m,1.5,0,1,":         "not a count",
		"a,2026-02-01,m,1 5,0,1,":         "not a count",
		"a,2026-02-01,m,NaN,0,1,":         "not a count",
		"a,2026-02-01,m,1e30,0,1,":        "limit",
		"a,2026-02-01,m,2000000000,0,1,":  "outside",
		"a,2026-02-01,m,,,1,":             "is empty",
		"a,2026-02-01,m,1,2,1,":           "more cached",
		"a,2026-02-01,m,1,0,1,€2":         "not in dollars",
		"a,2026-02-01,m,1,0,1,-2":         "not an amount",
		"a,2026-02-01,m,,,,":              "neither",
		"a,2026-02-01,m,1,200,0,1,":       "8 cells",
		"a,2026-02-01,m,1":                "ends after",
		"1.23457E+18,2026-02-01,m,1,0,1,": "rounded",
	} {
		r := read(t, "id,date,model,input_tokens,cached_tokens,output_tokens,cost\nb,2026-02-01,m,1,0,1,\n"+row+"\nc,2026-02-01,m,1,0,1,\n", Options{})
		if len(r.Sightings) != 2 || len(r.skipped) != 1 || !strings.HasPrefix(r.skipped[0], "3: ") || !strings.Contains(r.skipped[0], want) {
			t.Errorf("%s leaves %d rows and skips %q, want line 3: %s", row, len(r.Sightings), r.skipped, want)
		}
	}
}

func TestCachedTokensCountOnce(t *testing.T) {
	for names, wantInput := range map[string]int64{
		"input_tokens,cache_read_tokens":                    100,
		"input_tokens,cache_read_input_tokens":              100,
		"uncached_input_tokens,cached_tokens":               100,
		"input_tokens,cached_tokens":                        70,
		"prompt_tokens,cache_read_tokens":                   70,
		"prompt_tokens,prompt_tokens_details.cached_tokens": 70,
	} {
		got := read(t, "date,model,output_tokens,"+names+"\n2026-01-02,m,5,100,30\n", Options{}).Sightings[0].Usage
		if want := (spend.Usage{Input: wantInput, CacheRead: 30, Output: 5}); got != want {
			t.Errorf("%s gives %+v, want %+v", names, got, want)
		}
	}
}

func TestTimes(t *testing.T) {
	for _, text := range []string{
		"2026-09-13T21:00:00+05:30", "2026-09-13 11:30:00.000-0400", "2026-09-13 15:30:00+00", "2026/9/13 15:30", "46278.6458333333",
		"Sun, 13 Sep 2026 15:30:00 GMT", "September 13th, 2026 at 3:30 p.m.", "13-Sep-26 15:30", "2026年9月13日 15:30",
		"2026-09-13 17:30:00 UTC+2", "1789313400000000000",
	} {
		m, err := parseTime(text)
		at, _ := m.in(0, time.UTC)
		if want := time.Date(2026, 9, 13, 15, 30, 0, 0, time.UTC); err != nil || !at.Equal(want) {
			t.Errorf("%s is %v, %v", text, at, err)
		}
	}
}

func TestNumberedRowsOfTwoExportsStayApart(t *testing.T) {
	key := func(row string) string { return read(t, "id,run_id,date,cost\n"+row, Options{}).Sightings[0].Key }
	if key("1,,2026-01-02,1") == key("1,,2026-02-02,1") || key("1,a,2026-01-02,1") == key("1,b,2026-01-02,1") {
		t.Error("the first row of one export replaces that of another")
	}
}

// Any table, saved again in another locale and order, is the same rows.
func TestSavingAgainKeepsEveryRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plain := []string{",2026-01-20T00:00:00Z,m,1,1,0.5"}
		saved := []string{";20/01/2026;m;1;1;0,5"}
		points := func(n int64) string { return strings.ReplaceAll(spend.Commas(n), ",", ".") }
		for range rapid.IntRange(0, 30).Draw(t, "rows") {
			run := rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "run")
			at := time.Date(2026, 1, rapid.IntRange(1, 360).Draw(t, "day"), 9, 5, 0, 0, time.UTC)
			tokens, mills := rapid.Int64Range(0, 5e6).Draw(t, "tokens"), rapid.Int64Range(0, 5e6).Draw(t, "mills")
			for range rapid.IntRange(1, 2).Draw(t, "copies") {
				plain = append(plain, fmt.Sprintf("%s,%s,m,%d,1,%d.%03d", run, at.Format(time.RFC3339), tokens, mills/1000, mills%1000))
				saved = append(saved, fmt.Sprintf("%s;%s;m;%s;1;%s,%03d", run, at.Format("02/01/2006 15:04"), points(tokens), points(mills/1000), mills%1000))
			}
		}
		summary := func(header string, rows []string) (keys []string, tokens int64, cost spend.Money) {
			for _, s := range read(t, header+strings.Join(rows, "\n"), Options{}).Sightings {
				keys, tokens, cost = append(keys, s.Key), tokens+s.Usage.Input, cost+*s.Billed
			}
			slices.Sort(keys)
			return slices.Compact(keys), tokens, cost
		}
		keys, tokens, cost := summary("run_id,date,model,input,output,cost\n", plain)
		again, tokensAgain, costAgain := summary("run_id;date;model;input;output;cost\n", rapid.Permutation(saved).Draw(t, "order"))
		if len(keys) != len(plain) || !slices.Equal(keys, again) || tokens != tokensAgain || cost != costAgain {
			t.Fatalf("%d rows gave %v, %d, %s and then %v, %d, %s", len(plain), keys, tokens, cost, again, tokensAgain, costAgain)
		}
	})
}
