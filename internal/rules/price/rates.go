package price

import (
	"encoding/json"
	"fmt"
	"math/bits"

	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// MaxRate bounds a rate from outside.
	MaxRate = 100_000 * spend.Dollar
	// MaxCost caps a cost, so that absurd counts cannot overflow it.
	MaxCost = 1_000_000_000 * spend.Dollar

	million = 1_000_000
)

// checkRate refuses a rate that is negative or above MaxRate.
func checkRate(rate spend.Money) error {
	if rate < 0 || rate > MaxRate {
		return fmt.Errorf("a price of %s is outside 0 to %s", rate.Decimal(), MaxRate)
	}
	return nil
}

// Rates has a price for each count of spend.Usage.
type Rates struct {
	// The rates of tokens are for a million.
	Input        spend.Money `json:"input"`
	CacheRead    spend.Money `json:"cache_read"`
	CacheWrite5m spend.Money `json:"cache_write_5m"`
	CacheWrite1h spend.Money `json:"cache_write_1h"`
	Output       spend.Money `json:"output"`

	WebSearches spend.Money `json:"web_searches"` // for a thousand
	Image       spend.Money `json:"image"`        // for one

	// Requests is a fee for a thousand calls, which Cost leaves out: usage does not count them.
	Requests spend.Money `json:"requests,omitzero"`
	Other    UnitRates   `json:"other,omitzero"`
}

// UnitRates has a rate for some of the units of spend.Detail, and is encoded like a spend.Detail. Each rate is
// stored plus one, so that a rate of zero differs from no rate.
type UnitRates string

func packRates(rates *[unitCount]spend.Money, which units) UnitRates {
	var packed [spend.UnitCount]int64
	for u := range which.each {
		packed[u-firstDetail] = int64(rates[u]) + 1
	}
	return UnitRates(spend.DetailOf(&packed))
}

// All yields each rate that there is.
func (r UnitRates) All(yield func(RateName, spend.Money) bool) {
	for u, packed := range spend.Detail(r).All {
		if !yield((firstDetail + unit(u)).describe(), spend.Money(packed-1)) {
			return
		}
	}
}

// MarshalJSON writes an object with the rates under their names in gasto.toml.
func (r UnitRates) MarshalJSON() ([]byte, error) {
	named := map[string]spend.Money{}
	for rate, amount := range r.All {
		named[rate.Name] = amount
	}
	return json.Marshal(named)
}

// UnmarshalJSON reads what MarshalJSON wrote. A later release may know more rates.
func (r *UnitRates) UnmarshalJSON(text []byte) error {
	var named map[string]spend.Money
	err := json.Unmarshal(text, &named)
	var c rateCard
	for name, amount := range named {
		if u, known := unitNamed(name); known {
			c.set(u, amount)
		}
	}
	*r = packRates(&c.rates, c.known&^basicUnits)
	return err
}

// Cost prices usage, rounding once to the nearest nano-dollar. A negative
// count, as in a difference of two usages, takes away from the cost.
func (r Rates) Cost(u spend.Usage) spend.Money {
	var sum int128
	if u.Detail != "" {
		r.addDetail(&sum, &u)
	}
	sum.add(r.Input, u.Input)
	sum.add(r.CacheRead, u.CacheRead)
	sum.add(r.CacheWrite5m, u.CacheWrite5m)
	sum.add(r.CacheWrite1h, u.CacheWrite1h)
	sum.add(r.Output, u.Output)
	sum.add(r.WebSearches, bounded(u.WebSearches)*(million/1000))
	sum.add(r.Image, bounded(u.Images)*million)
	return sum.divide(million)
}

// addDetail adds the cost of a usage's detail, such as audio tokens. It subtracts the tokens that it has priced from
// the counts that include them. Tokens with no rate of their own stay in those counts.
func (r Rates) addDetail(sum *int128, u *spend.Usage) {
	_, counts := u.Split()
	for detail, packed := range spend.Detail(r.Other).All {
		rate := spend.Money(packed - 1)
		count := bounded(counts[detail])
		if whole := u.ParentCount(detail); whole != nil {
			*whole -= count
		}
		if per := (firstDetail + unit(detail)).per(); million%per == 0 {
			sum.add(rate, count*(million/per))
		} else {
			sum.add(scale(rate, count, per), million)
		}
	}
}

func bounded(count int64) int64 { return min(max(count, -spend.MaxTotalsCount), spend.MaxTotalsCount) }

// int128 is a signed sum of products.
type int128 struct{ high, low uint64 }

func (w *int128) add(amount spend.Money, count int64) {
	high, low := bits.Mul64(uint64(amount), uint64(count))
	// These two lines turn the unsigned product into a signed one.
	high -= uint64(amount>>63) & uint64(count)
	high -= uint64(count>>63) & uint64(amount)
	var carry uint64
	w.low, carry = bits.Add64(w.low, low, 0)
	w.high += high + carry
}

// divide rounds half away from zero, and caps the result at MaxCost.
func (w int128) divide(divisor uint64) spend.Money {
	sign := spend.Money(1)
	if int64(w.high) < 0 {
		var borrow uint64
		w.low, borrow = bits.Sub64(0, w.low, 0)
		w.high = -w.high - borrow
		sign = -1
	}
	w.add(1, int64(divisor/2))
	if w.high >= divisor {
		return sign * MaxCost
	}
	quotient, _ := bits.Div64(w.high, w.low, divisor)
	return sign * spend.Money(min(quotient, uint64(MaxCost)))
}

// scale returns amount × by ÷ per, where per is above zero.
func scale[N ~int64](amount spend.Money, by, per N) spend.Money {
	if by == per {
		return amount
	}
	var product int128
	product.add(amount, int64(by))
	return product.divide(uint64(per))
}
