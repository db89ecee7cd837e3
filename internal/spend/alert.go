package spend

import (
	"crypto/sha256"
	"encoding/hex"
)

// Alert is something to tell a workspace's owner once.
type Alert struct {
	// Key is unique in the workspace, and each key is raised only once. An event that can
	// recur has its period or its run in the key, as in "budget/team/2026-12/80".
	Key string
	// Kind lets scripts tell alerts apart. An example is "spike".
	Kind string
	// At is when the event happened, according to the times in the data.
	At Instant
	// Summary is a plain sentence, and Cure says what to do.
	Summary, Cure string
	// Cost is the amount that the summary is about, or zero.
	Cost Money
}

// ID is a short name for the alert, for people to type.
func (a *Alert) ID() string {
	hash := sha256.Sum256([]byte(a.Key))
	return hex.EncodeToString(hash[:4])
}
