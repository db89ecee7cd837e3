package e2e

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
)

// The formats of FOCUS 1.2. Only a format that matches the empty text allows a null.
const (
	focusNumber = `-?\d+(\.\d+)?`
	focusTime   = `\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`
	focusText   = `[^=+@-].*` // It must also not start a formula.
)

// focusColumns has the 21 mandatory columns of FOCUS 1.2, and then the others that gasto writes.
var focusColumns = map[string]string{
	"BilledCost": focusNumber, "ContractedCost": focusNumber, "EffectiveCost": focusNumber, "ListCost": focusNumber,
	"BillingAccountId": focusText, "BillingAccountName": focusText, "BillingCurrency": "USD",
	"BillingPeriodStart": focusTime, "BillingPeriodEnd": focusTime,
	"ChargePeriodStart": focusTime, "ChargePeriodEnd": focusTime,
	"ChargeCategory": "Usage", "ChargeClass": "", "ChargeDescription": focusText,
	"InvoiceIssuerName": focusText, "ProviderName": focusText, "PublisherName": focusText,
	"PricingQuantity": focusNumber, "PricingUnit": "Tokens|Units",
	"ServiceCategory": "AI and Machine Learning", "ServiceName": focusText,

	"ChargeFrequency": "Usage-Based", "ConsumedQuantity": focusNumber, "ConsumedUnit": "Tokens|Units",
	"ServiceSubcategory": "Generative AI", "Tags": `(\{.+\})?`,
}

// focus returns the rows of an export by their columns' names, and checks them against the specification.
func (h *home) focus(args ...string) (rows []map[string]string) {
	h.t.Helper()
	output := h.ok(append([]string{"export", "--format", "focus"}, args...)...)
	table, err := csv.NewReader(strings.NewReader(output)).ReadAll()
	must(h.t, err)
	header := table[0]
	for _, name := range header[len(focusColumns):] {
		if !regexp.MustCompile(`^x_[A-Z][A-Za-z]+$`).MatchString(name) {
			h.t.Errorf("%s is no name for a custom column", name)
		}
	}
	formats := map[string]*regexp.Regexp{}
	for name, format := range focusColumns {
		formats[name] = regexp.MustCompile("^(" + format + ")$")
	}
	for _, cells := range table[1:] {
		row := map[string]string{}
		for i, name := range header {
			row[name] = cells[i]
		}
		for name, format := range formats {
			if cell, has := row[name]; !has || !format.MatchString(cell) {
				h.t.Fatalf("%s is %q in %v", name, cell, row)
			}
		}
		times := []string{row["BillingPeriodStart"], row["ChargePeriodStart"], row["ChargePeriodEnd"], row["BillingPeriodEnd"]}
		if !slices.IsSorted(times) || times[1] == times[2] {
			h.t.Errorf("the periods are %v", times)
		}
		rows = append(rows, row)
	}
	return rows
}

func TestAFOCUSExportAddsUpToTheReport(t *testing.T) {
	t.Parallel()
	h := mixedHome(t)
	h.addOddLabels()
	statement, err := os.ReadFile("testdata/imports-0.1.0/anthropic-cost.csv")
	must(t, err)
	h.write("statement.csv", string(statement))
	h.ok("import", "statement.csv")

	for _, filter := range [][]string{nil, {"--since", "2026-12-01T10:05", "--where", "source=logs"}} {
		costs := map[string]spend.Money{}
		var unpriced int64
		for _, row := range h.focus(filter...) {
			var cost spend.Money
			var tags map[string]string
			must(t, json.Unmarshal([]byte(row["BilledCost"]), &cost))
			must(t, json.Unmarshal([]byte(row["Tags"]), &tags))
			groups := []string{
				"all", row["x_CostStatus"],
				"team=" + tags["team"], "project=" + tags["gasto/project"], "day=" + row["ChargePeriodStart"][:10],
			}
			for _, group := range groups {
				costs[group] += cost
			}
			if row["x_CostStatus"] == "Unpriced" && row["x_Kind"] != "hidden" {
				unpriced++
			}
			if row["ListCost"] != row["BilledCost"] {
				t.Errorf("there is no discount, but the costs differ in %v", row)
			}
		}
		dollars := func(group string) float64 { return float64(costs[group]) / float64(spend.Dollar) }
		total := h.total(filter...)
		wantUSD(t, "BilledCost", dollars("all"), total.Cost)
		wantUSD(t, "the estimates", dollars("Estimated"), total.Estimated)
		if total.Cost == 0 || unpriced != total.UnpricedCalls {
			t.Errorf("%d rows are unpriced, and the report has %+v", unpriced, total)
		}
		if filter != nil {
			continue
		}
		for _, dimension := range []string{"team", "project", "day"} {
			for value, row := range h.by(dimension) {
				wantUSD(t, dimension+" "+value, dollars(dimension+"="+value), row.Cost)
			}
		}
	}
}

func TestAFOCUSRowSaysWhatItsCostIs(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	if rows := h.focus(); rows != nil {
		t.Errorf("an empty install exports %v", rows)
	}
	h.write("gasto/gasto.toml", "[[discount]]\nprovider = \"anthropic\"\npercent = 50\n")
	h.write("calls.csv", `id,timestamp,provider,model,input_tokens,output_tokens,cost_usd,run_id
a,2026-12-31T23:59:59Z,,claude-haiku-4-5,100000,0,,r
b,2026-12-01T10:00:00Z,,claude-haiku-4-5,5,5,0,r
c,2026-12-01T10:00:00Z,,=1+1,5,5,,@run
d,2026-12-01T10:00:00Z,,claude-haiku-4-9,100000,0,,r
e,2026-12-01T10:00:00Z,ollama,gpt-oss-120b,0,0,2.5,r
`)
	h.ok("import", "calls.csv")
	var got []string
	for _, row := range h.focus() {
		var cells []string
		for name := range strings.FieldsSeq(`ServiceName ProviderName BilledCost ListCost PricingQuantity PricingUnit
			ChargePeriodEnd x_RunId x_CostStatus ChargeDescription`) {
			cells = append(cells, row[name])
		}
		got = append(got, strings.Join(cells, " "))
	}
	slices.Sort(got)
	wantSame(t, "the export", strings.Join(got, "\n"), strings.Join([]string{
		"'=1+1 unknown 0 0 10 Tokens 2026-12-01T11:00:00Z '@run Unpriced Call (no price is known, so the cost is missing)",
		"claude-haiku-4-5 anthropic 0 0 10 Tokens 2026-12-01T11:00:00Z r Billed Call",
		"claude-haiku-4-5 anthropic 0.05 0.1 100000 Tokens 2027-01-01T00:00:00Z r Calculated Call",
		"claude-haiku-4-9 anthropic 0.05 0.1 100000 Tokens 2026-12-01T11:00:00Z r Estimated Call (the cost is an estimate)",
		"gpt-oss-120b ollama 2.5 2.5 1 Units 2026-12-01T11:00:00Z r Billed Call",
	}, "\n"))

	wantSame(t, "--format json", h.ok("export", "--format", "json"), h.ok("export", "--json"))
	for _, flags := range []string{"--format xml", "--format focus --json", "--format json --csv"} {
		if o := h.run(strings.Fields("export " + flags)...); o.status != 2 || o.stdout != "" {
			t.Errorf("%s: %+v", flags, o)
		}
	}
}
