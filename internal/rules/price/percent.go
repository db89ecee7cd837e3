package price

import (
	"fmt"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Percent is an exact percentage, in billionths of one percent.
type Percent int64

// OnePercent is the unit to count a Percent in.
const OnePercent Percent = 1_000_000_000

const hundredPercent = 100 * OnePercent

// ParsePercent reads a percentage such as "12.5" or "12.5%".
func ParsePercent(text string) (Percent, error) {
	billionths, err := spend.ParseMoney(strings.TrimSpace(strings.TrimSuffix(text, "%")))
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a percentage; write it like 12.5", text)
	}
	return Percent(billionths), nil
}

// Decimal returns the exact number of percent.
func (p Percent) Decimal() string { return spend.Money(p).Decimal() }

func (p Percent) String() string { return p.Decimal() + "%" }

// MarshalJSON writes the number of percent.
func (p Percent) MarshalJSON() ([]byte, error) { return []byte(p.Decimal()), nil }

// UnmarshalJSON reads what MarshalJSON wrote.
func (p *Percent) UnmarshalJSON(text []byte) (err error) {
	*p, err = ParsePercent(string(text))
	return err
}
