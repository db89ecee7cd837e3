package cli

import (
	"context"
	"fmt"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/explain"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/spend"
)

// policies returns those of this machine's gasto.toml, as it is now.
func (a *app) policies() (*policy.Set, error) {
	settings, err := config.Load(a.home)
	if err != nil {
		return nil, err
	}
	return &settings.Policies, nil
}

// ByTier takes the top tiers from this machine's settings.
func (l localAnswers) ByTier(ctx context.Context, q report.Query) (*explain.Tiers, error) {
	policies, err := l.app.policies()
	if err != nil {
		return nil, err
	}
	return l.Tiers(ctx, q, policies)
}

// reportTiers is the report by tier, with shares and the cost on the top tier.
func (a *app) reportTiers(ctx context.Context, q report.Query) error {
	tiers, err := a.answers().ByTier(ctx, q)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(tiers)
	case tiers.Total.Runs == 0:
		a.drawNothing()
		return nil
	}
	table := tty.Table{Columns: []tty.Column{
		{Title: "tier"}, {Title: "calls", Number: true}, {Title: "share", Number: true},
		{Title: "cost", Number: true}, {Title: "share", Number: true}, {Title: "on the top tier", Number: true},
	}}
	add := func(name tty.Span, style tty.Style, row explain.TierRow) {
		table.Row(name, style.Of(spend.Commas(row.Calls)), style.Of(fmt.Sprintf("%.0f%%", 100*row.CallShare)),
			style.Of(sumCost(row.Sum)), style.Of(percent(row.Cost, tiers.Total.Cost)), style.Of(hiddenText(row.OnTop)))
	}
	for _, row := range tiers.Rows {
		add(valueCell(row.Tier), tty.Plain, row)
	}
	add(tty.Bold.Of("total"), tty.Bold, tiers.Total)
	a.out.Table(&table)
	a.out.Line()
	if top := tiers.Total.OnTop; top != nil && *top > tiers.Total.Cost {
		saved := *top - tiers.Total.Cost
		a.out.Paragraph("", tty.Plain.Sprintf("That is %s (%s) less than the same tokens on the top tier.", saved, percent(saved, *top)))
	}
	a.out.Paragraph("", tty.Dim.Of("A call has a tier if it passed the gateway while gasto.toml named its model under [tiers.PROVIDER]."))
	return nil
}
