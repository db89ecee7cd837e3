package client

import (
	"github.com/gasto-dev/gasto/internal/formats/settings"
	"github.com/gasto-dev/gasto/internal/rules/alert"
	"github.com/gasto-dev/gasto/internal/rules/diagnose"
)

// Cures has the advice for each finding, in a client's own terms. All of it is optional.
type Cures struct {
	// Findings has the wording that `gasto why` uses for this client.
	Findings diagnose.ClientCures

	// Fixes are the cures that `gasto fix` applies. They need a Setup, and the two fields below.
	Fixes []alert.Fix
	// SetVariable returns the edit that sets a fix's variable in the user's settings.
	SetVariable func(name, value string) settings.Edit
	// Restart tells the user how to make such an edit take effect.
	Restart string
}
