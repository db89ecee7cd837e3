package client

import "github.com/gasto-dev/gasto/internal/formats/settings"

// Cures has the advice for each finding, in a client's own terms.
type Cures struct {
	// SetVariable returns the edit with which `gasto fix` sets a variable in the user's settings.
	SetVariable func(name, value string) settings.Edit
	// Restart tells the user how to make such an edit take effect.
	Restart string
}
