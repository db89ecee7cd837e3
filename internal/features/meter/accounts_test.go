package meter_test

import (
	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/meter"
)

func init() { meter.OpenTestAccounts = ledger.OpenAccounts }
