package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/bill"
	"github.com/gasto-dev/gasto/internal/spend"
)

const fixedKey, subscriptionKey = "fixed", "subscription"

// fixedSection is one [[fixed]].
type fixedSection struct {
	Name      string `toml:"name"`
	Monthly   any    `toml:"monthly_usd"`
	Since     any    `toml:"since"`
	Until     any    `toml:"until"`
	Workspace string `toml:"workspace"`
}

// subscriptionSection is one [[subscription]].
type subscriptionSection struct {
	Name      string   `toml:"name"`
	Monthly   any      `toml:"monthly_usd"`
	Seats     any      `toml:"seats"`
	Pool      any      `toml:"pool_usd"`
	Covers    []string `toml:"covers"`
	Since     any      `toml:"since"`
	Until     any      `toml:"until"`
	Workspace string   `toml:"workspace"`
}

// Costs returns what gasto.toml declares that a workspace pays by the month.
func (h Home) Costs(workspace string) (bill.Declared, error) {
	c, err := Load(h)
	if err != nil {
		return bill.Declared{}, err
	}
	return c.Costs[workspace], nil
}

// cost returns a fault with the key that has it.
func (s fixedSection) cost() (c bill.Cost, key string, err error) {
	c = bill.Cost{Name: spend.Name(s.Name), Term: bill.Period{Start: math.MinInt64, End: math.MaxInt64}}
	if c.Name == "" {
		return c, "name", errors.New(`a cost needs a line like name = "load balancer"`)
	}
	if c.Monthly, err = monthlyDollars("monthly_usd", s.Monthly); err != nil {
		return c, "monthly_usd", err
	}
	if s.Since != nil {
		if c.Term.Start, err = dateOf(s.Since); err != nil {
			return c, "since", err
		}
	}
	if s.Until != nil {
		if c.Term.End, err = dateOf(s.Until); err != nil {
			return c, "until", err
		}
		c.Term.End = c.Term.End.Add(24 * time.Hour)
		if c.Term.End <= c.Term.Start {
			return c, "until", errors.New("until lies before since; swap the two")
		}
	}
	return c, "", nil
}

// subscription returns a fault with the key that has it.
func (s subscriptionSection) subscription() (sub bill.Subscription, key string, err error) {
	if sub.Cost, key, err = (fixedSection{Name: s.Name, Monthly: s.Monthly, Since: s.Since, Until: s.Until}).cost(); err != nil {
		return sub, key, err
	}
	dearest := max(sub.Monthly, spend.Dollar)
	if s.Pool != nil {
		pool, err := monthlyDollars("pool_usd", s.Pool)
		if err != nil {
			return sub, "pool_usd", err
		}
		sub.Pool = &pool
		dearest = max(dearest, pool)
	}
	sub.Seats = 1
	if s.Seats != nil {
		sub.Seats, err = strconv.ParseInt(decimalText(s.Seats), 10, 64)
	}
	if most := int64(bill.MaxMonthly / dearest); err != nil || sub.Seats < 1 || sub.Seats > most {
		return sub, "seats", fmt.Errorf("seats must be a whole number from 1 to %s at this price", spend.Commas(most))
	}
	if len(s.Covers) == 0 {
		return sub, "covers", errors.New(`a subscription must say which usage it covers, like covers = ["client=claude-code"]`)
	}
	sub.Covers, err = filterOf(s.Covers)
	return sub, "covers", err
}

func monthlyDollars(key string, value any) (spend.Money, error) {
	amount, err := spend.ParseMoney(decimalText(value))
	if err != nil || amount < 0 || amount > bill.MaxMonthly {
		return 0, fmt.Errorf("%s must be dollars from 0 to %s; write it like %[1]s = 18.50", key, bill.MaxMonthly.Decimal())
	}
	return amount, nil
}

// dateOf is instantOf for a whole day, which begins in the zone of the report.
func dateOf(value any) (spend.Instant, error) { return instantOf(fmt.Sprint(value)) }

// costs returns what is declared, by workspace.
func (d *document) costs(fixed []fixedSection, subscriptions []subscriptionSection) (map[string]bill.Declared, error) {
	all := map[string]bill.Declared{}
	var sum spend.Money
	add := func(workspace string, monthly spend.Money, to func(*bill.Declared)) (key string, err error) {
		workspace = cmp.Or(workspace, spend.DefaultWorkspace)
		declared := all[workspace]
		to(&declared)
		all[workspace], sum = declared, sum+monthly
		if sum > bill.MaxMonthly {
			err = fmt.Errorf("the declared costs pass the limit of %s a month; check their amounts", bill.MaxMonthly)
		}
		return "monthly_usd", err
	}
	for i, section := range fixed {
		cost, key, err := section.cost()
		if err == nil {
			key, err = add(section.Workspace, cost.Monthly, func(to *bill.Declared) { to.Fixed = append(to.Fixed, cost) })
		}
		if err != nil {
			return nil, d.errorAt(fixedKey, i, key, err)
		}
	}
	for i, section := range subscriptions {
		s, key, err := section.subscription()
		if err == nil {
			key, err = add(section.Workspace, s.Monthly*spend.Money(s.Seats), func(to *bill.Declared) { to.Subscriptions = append(to.Subscriptions, s) })
		}
		if err != nil {
			return nil, d.errorAt(subscriptionKey, i, key, err)
		}
	}
	return all, nil
}
