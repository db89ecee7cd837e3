package ledger

import (
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/spend"
)

// checkID refuses an id that could not be stored and shown as it is.
func checkID(of, id string) error {
	if id == "" || id != spend.CleanName(id) {
		return fault.Invalid("%s needs an id of up to %d bytes, without control characters", of, spend.MaxNameBytes)
	}
	return nil
}

func checkAmount(of string, amount *spend.Money) error {
	if amount != nil && (*amount < 0 || *amount > spend.MaxMoney) {
		return fault.Invalid("%s must be from $0 to %s", of, spend.MaxMoney)
	}
	return nil
}
