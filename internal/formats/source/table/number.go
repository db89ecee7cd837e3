package table

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Decimal is the mark before a number's fraction.
type Decimal byte

// The decimal marks. Zero means that the mark is inferred from the table.
const (
	Point Decimal = '.'
	Comma Decimal = ','
)

func (d Decimal) other() Decimal { return Point + Comma - d }

// stripUnits removes a number's unit, and any spaces or apostrophes between its thousands.
func stripUnits(text string) string {
	if isDigits(text) {
		return text
	}
	text = strings.ToLower(text)
	for _, unit := range [...]string{"us$", "usd", "$", "tokens", "ms"} {
		text = strings.TrimSuffix(strings.TrimPrefix(text, unit), unit)
	}
	text = strings.TrimPrefix(strings.TrimSpace(text), "+")
	for _, separator := range [...]string{" ", "'", "’"} {
		end := strings.IndexAny(text+".", ".,")
		if strings.Contains(text[:end], separator) {
			whole, _ := ungroup(text[:end], separator)
			text = whole + text[end:]
		}
	}
	return text
}

// isZero reports whether text is any spelling of zero, such as $0.00 or 0E-6176.
func isZero(text string) bool {
	digits, _, _ := strings.Cut(stripUnits(text), "e")
	return strings.Contains(digits, "0") && strings.Trim(digits, "0.,") == ""
}

// isAmount reports whether text is a number other than zero.
func isAmount(text string) bool {
	const longest = 80
	if text == "" || len(text) > longest {
		return false
	}
	number := stripUnits(strings.TrimSpace(text))
	looksNumeric := strings.Trim(number, "0123456789.,e+-") == "" && strings.Count(number, "-") < 2
	return looksNumeric && strings.ContainsAny(number, "123456789") && !isZero(text)
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return text != ""
}

// ungroup removes the separators from a whole number, and reports whether they group its
// digits validly: in thousands, or in the Indian style of 1,00,000.
func ungroup(text, separator string) (string, bool) {
	groups := strings.Split(text, separator)
	last := len(groups) - 1
	for i, group := range groups {
		fits := len(group) == 3 || i < last && len(group) == 2 || i == 0 && len(group) == 1
		if !fits || !isDigits(group) || text[0] == '0' {
			return text, false
		}
	}
	return strings.Join(groups, ""), true
}

// decimalMarkIn returns the decimal mark of a number without units, or zero if it has none.
// If its only mark could also separate thousands, as in 1.234, that mark is ambiguous.
func decimalMarkIn(number string) (mark Decimal, ambiguous bool) {
	i := strings.LastIndexAny(number, ".,")
	if i < 0 || strings.Trim(number, "0123456789.,e+-") != "" {
		return 0, false
	}
	mark = Decimal(number[i])
	if _, grouped := ungroup(number, string(mark)); !grouped {
		return mark, false
	}
	if strings.IndexByte(number, byte(mark)) < i {
		return mark.other(), false
	}
	return mark, true
}

// normalizeNumber rewrites a number with a decimal point and no separators. decimal
// is the mark to assume if the number is ambiguous.
func normalizeNumber(text string, decimal Decimal) string {
	number := stripUnits(text)
	mark, ambiguous := decimalMarkIn(number)
	if mark == 0 {
		return number
	}
	if ambiguous {
		mark = decimal
	}
	whole, fraction, hasFraction := strings.Cut(number, string(mark))
	whole, _ = ungroup(whole, string(mark.other()))
	if hasFraction {
		return whole + "." + fraction
	}
	return whole
}

func parseCount(text string, decimal Decimal) (int64, error) {
	// A float64 holds every count up to the limit exactly.
	number := normalizeNumber(text, decimal)
	n, err := strconv.ParseFloat(number, 64)
	switch {
	case err != nil || n < 0 || n != math.Trunc(n) || strings.Trim(number, "0123456789.e+-") != "":
		return 0, errors.New("is not a count; write a whole number like 1200")
	case n > spend.MaxTotalsCount:
		return 0, fmt.Errorf("is beyond the limit of %s", spend.Commas(spend.MaxTotalsCount))
	}
	return int64(n), nil
}

var errNotDollars = errors.New("is not in dollars; convert the amounts, or use list prices with --column cost_usd=")

func parseCost(text string, decimal Decimal) (spend.Money, error) {
	if isZero(text) {
		return 0, nil
	}
	amount, err := spend.ParseMoney(normalizeNumber(text, decimal))
	switch {
	case strings.ContainsAny(text, "€£¥₹₩₽"):
		return 0, errNotDollars
	case err != nil || amount < 0:
		return 0, fmt.Errorf("is not an amount from $0 to %s; write it like 12.50, or leave it empty", spend.MaxMoney)
	}
	return amount, nil
}
