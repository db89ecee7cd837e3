package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/bill"
	"github.com/gasto-dev/gasto/internal/spend"
)

// WholeBill reads the fixed costs and seats from this machine's settings.
func (l localAnswers) WholeBill(ctx context.Context, q report.Query) (report.UnitCosts, error) {
	declared, err := l.app.home.Costs(q.Workspace)
	if err != nil {
		return report.UnitCosts{}, err
	}
	return l.UnitCosts(ctx, q, declared)
}

func (a *app) reportUnitCosts(ctx context.Context, q report.Query) error {
	u, err := a.answers().WholeBill(ctx, q)
	if err != nil {
		return err
	} else if a.json {
		return a.writeJSON(u)
	}

	const date = "2 Jan 2006"
	a.out.Paragraph("", tty.Bold.Sprintf("The whole bill, %s to %s", u.Start.Format(date), u.End.Add(-time.Millisecond).Format(date)))
	a.out.Line()
	a.drawBill(u.Bill)
	a.out.Line()
	a.drawScales(u.Now, u.Tenfold)
	for _, s := range u.Subscriptions {
		a.drawSeats(s)
	}
	a.out.Line()
	configPath := "the server's gasto.toml"
	if a.server == nil {
		configPath = a.home.ConfigPath()
	}
	for _, note := range unitNotes(u.Bill, configPath) {
		a.out.Paragraph("", tty.Dim.Of(note))
	}
	a.caveats(u.ByModel)
	return nil
}

func (a *app) drawBill(b bill.Bill) {
	table := tty.Table{Columns: []tty.Column{
		{Title: "item"}, {Title: "kind", Spare: 2}, {Title: "a month", Number: true, Spare: 1}, {Title: "cost", Number: true}, {Title: "share", Number: true},
	}}
	add := func(style tty.Style, name, kind, monthly string, cost spend.Money) {
		table.Row(style.Of(name), tty.Dim.Of(kind), style.Of(monthly), style.Of(cost.String()), style.Of(percent(cost, b.Now.Total)))
	}
	for _, item := range b.Fixed {
		add(tty.Plain, item.Name, "fixed", item.Monthly.String(), item.Cost)
	}
	for _, s := range b.Subscriptions {
		add(tty.Plain, s.Name, count(s.Seats, "seat"), s.Monthly.String(), s.Cost)
		if s.Overage != 0 {
			add(tty.Plain, s.Name+", past its pool", "usage", "", s.Overage)
		}
	}
	add(tty.Plain, "metered calls", "usage", "", b.Metered)
	add(tty.Bold, "total", "", "", b.Now.Total)
	a.out.Table(&table)
}

func (a *app) drawScales(now, tenfold bill.Scale) {
	table := tty.Table{Columns: []tty.Column{{}, {Title: "now", Number: true}, {Title: "at 10× the users", Number: true}}}
	add := func(style tty.Style, name string, figure func(bill.Scale) string) {
		table.Row(style.Of(name), style.Of(figure(now)), style.Of(figure(tenfold)))
	}
	add(tty.Plain, "users", func(s bill.Scale) string { return spend.Commas(s.Users) })
	add(tty.Plain, "finished runs", func(s bill.Scale) string { return spend.Commas(s.FinishedRuns) })
	add(tty.Plain, "whole bill", func(s bill.Scale) string { return s.Total.String() })
	add(tty.Plain, "fixed floor", func(s bill.Scale) string { return percent(s.Fixed, s.Total) })
	add(tty.Bold, "per user", func(s bill.Scale) string { return s.PerUser.String() })
	add(tty.Bold, "per finished run", func(s bill.Scale) string {
		if s.PerRun == nil {
			return "none"
		}
		return s.PerRun.String()
	})
	a.out.Table(&table)
}

func (a *app) drawSeats(s bill.Seats) {
	a.out.Line()
	a.out.Paragraph("", tty.Plain.Sprintf("%s cost %s, and covered usage worth %s at list prices. That value is not in the bill.", s.Name, s.Cost, s.Value))
	if len(s.Pools) == 0 {
		return
	}
	table := tty.Table{Columns: []tty.Column{
		{Title: "automated, " + s.Pools[0].Month}, {Title: "pool", Number: true}, {Title: "used", Number: true},
		{Title: "forecast", Number: true}, {Title: "past the pool", Number: true, Spare: 1}, {Title: "runs out", Spare: 2},
	}}
	for _, pool := range s.Pools {
		out := tty.Dim.Of("lasts")
		if pool.RunsOut != nil {
			out = tty.Warning.Of(*pool.RunsOut)
		}
		table.Row(valueCell(pool.User), tty.Plain.Of(pool.Size.String()), tty.Plain.Of(pool.Used.String()),
			tty.Plain.Of(pool.Forecast.String()), tty.Plain.Of(pool.ForecastOverage.String()), out)
	}
	a.out.Line()
	a.out.Table(&table)
}

// unitNotes says what the figures rest on.
func unitNotes(b bill.Bill, configPath string) (notes []string) {
	if len(b.Fixed)+len(b.Subscriptions) == 0 {
		notes = append(notes, "No monthly cost is declared for this period: add [[fixed]] or [[subscription]] to "+configPath+".")
	} else if b.Months != 1 {
		notes = append(notes, fmt.Sprintf("Monthly prices are prorated by the days of each calendar month: this period is %.2f months.", b.Months))
	}
	if b.UsersAssumed {
		notes = append(notes, fmt.Sprintf("No call names its user, so this assumes %s.", count(b.Now.Users, "user")))
	}
	return append(notes, "At 10× the users, usage, seats and runs grow tenfold, and fixed costs stay.")
}
