package ledger

import (
	"cmp"

	"github.com/gasto-dev/gasto/internal/rules/credit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// PlanChange has what is to change in a plan of credits. The rest stays as it is.
type PlanChange struct {
	Value       *spend.Money `json:"credit_usd,omitempty" doc:"What one credit is worth; a cent at first"`
	Monthly     *spend.Money `json:"monthly_usd,omitempty" doc:"Granted each billing period"`
	RolloverCap *spend.Money `json:"rollover_cap_usd,omitempty" doc:"The most of an unused grant that is kept for one more period"`
	Day         *int         `json:"day,omitempty" doc:"The day of the month on which periods begin"`
	Zone        spend.Zone   `json:"tz,omitempty" doc:"The zone in which periods begin; the server's at first"`
}

// WithDefaultZone returns the change as SetPlan takes it, with the zone for a plan that has none.
func (c PlanChange) WithDefaultZone(zone spend.Zone) func(*credit.Plan) error {
	return func(p *credit.Plan) error {
		p.Value = *cmp.Or(c.Value, &p.Value)
		p.Monthly = *cmp.Or(c.Monthly, &p.Monthly)
		p.RolloverCap = *cmp.Or(c.RolloverCap, &p.RolloverCap)
		p.Day = *cmp.Or(c.Day, &p.Day)
		p.Zone = cmp.Or(c.Zone, p.Zone, zone)
		return nil
	}
}
