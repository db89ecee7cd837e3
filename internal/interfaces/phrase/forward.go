package phrase

import "github.com/gasto-dev/gasto/internal/rules/english"

// These forward to package english.
var (
	Count   = english.Count[int64]
	Brief   = english.Brief
	Percent = english.Percent
)
