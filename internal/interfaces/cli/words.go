package cli

import (
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
)

const listPrices = phrase.ListPrices

// Short names for the phrases that the commands share with the pages.
var (
	count          = phrase.Count
	brief          = phrase.Brief
	percent        = phrase.Percent
	costText       = phrase.Cost
	sumCost        = phrase.SumCost
	hiddenText     = phrase.Hidden
	hiddenSentence = phrase.HiddenSentence
	some           = phrase.Some
	duration       = phrase.Duration
	findingCost    = phrase.FindingCost
	detailText     = phrase.Detail
	shortID        = phrase.ShortID
	stretchText    = phrase.Stretch
)

// caveats writes what a reader must know to trust a total.
func (a *app) caveats(byModel *report.Table) {
	for _, caveat := range phrase.Caveats(byModel) {
		style := tty.Dim
		if caveat.Missing {
			style = tty.Warning
		}
		a.out.Paragraph("", style.Of(caveat.Text))
	}
}

// valueCell shows a dimension's value, which may be missing.
func valueCell(value string) tty.Span {
	if value == "" {
		return tty.Dim.Of("(none)")
	}
	return tty.Plain.Of(value)
}
