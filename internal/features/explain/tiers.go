package explain

import (
	"context"
	"slices"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Tiers is the report by tier, with what the same calls would have cost on the top tier.
type Tiers struct {
	Rows     []TierRow `json:"rows"`
	Total    TierRow   `json:"total"`
	RowCount int       `json:"row_count"`
}

// TierRow sums the calls of one tier. Calls with no tier count at their actual cost in OnTop.
type TierRow struct {
	Tier string `json:"tier"`
	report.Sum
	CallShare float64 `json:"call_share"`
	CostShare float64 `json:"cost_share"`
	// OnTop is the cost on the top tier. It is nil if a provider's top tier is no longer set, or has no price.
	OnTop *spend.Money `json:"top_tier_usd"`
}

// Tiers reports spend by tier. The policy set says which model is each provider's top tier.
func (e *Explainer) Tiers(ctx context.Context, q report.Query, set *policy.Set) (*Tiers, error) {
	table, err := e.reports.Report(ctx, q, spend.Tier.String())
	if err != nil {
		return nil, err
	}
	book := e.meter.Book()
	extraCost := map[policy.Tier]spend.Money{}
	unknown := map[policy.Tier]bool{}
	tiered := func(labels *spend.Labels) bool { return labels[spend.Tier] != "" }
	onTop := func(c *spend.Call) (o replay.Original) {
		if !tiered(&c.Labels) || c.Labels[spend.Purpose] == spend.PurposeShadow {
			return o
		}
		provider := set.ProviderOf(&c.Labels, book)
		if tiers := set.Tiers[provider]; tiers.Top() == "" || !hasPrice(book, provider, tiers.Top()) {
			unknown[policy.TierNamed(c.Labels[spend.Tier])] = true
		} else {
			o.Model = tiers.Top()
		}
		return o
	}
	if slices.ContainsFunc(table.Rows, func(row report.Row) bool { return row.Values[0] != "" }) {
		add := func(c *spend.Call, labels *spend.Labels, costOnTop spend.Money) {
			extraCost[policy.TierNamed(labels[spend.Tier])] += costOnTop - c.Cost
		}
		err = e.db.Read(ctx, func(tx *store.Tx) error {
			return e.newAnalysis(tx, q).replayOriginals(tiered, onTop, add)
		})
	}

	rowOf := func(name string, sum report.Sum, extra spend.Money, known bool) TierRow {
		row := TierRow{
			Tier: name, Sum: sum,
			CallShare: float64(sum.Calls) / float64(max(table.Total.Calls, 1)),
			CostShare: float64(sum.Cost) / float64(max(table.Total.Cost, 1)),
		}
		if known {
			row.OnTop = new(sum.Cost + extra)
		}
		return row
	}
	tiers := &Tiers{Rows: []TierRow{}, RowCount: table.RowCount}
	var totalExtra spend.Money
	for _, row := range table.Rows {
		tier := policy.TierNamed(row.Values[0])
		if tier == policy.NoTier && row.Values[0] != "" { // the user has a label of their own named "tier"
			tiers.Rows = append(tiers.Rows, rowOf(row.Values[0], row.Sum, 0, true))
			continue
		}
		tiers.Rows = append(tiers.Rows, rowOf(row.Values[0], row.Sum, extraCost[tier], !unknown[tier]))
		totalExtra += extraCost[tier]
	}
	tiers.Total = rowOf("", table.Total, totalExtra, len(unknown) == 0)
	return tiers, err
}
