package alert

import (
	"slices"
	"strconv"
	"strings"
)

// Fix is a cure that `gasto fix` applies by changing one of a client's settings.
type Fix struct {
	Kind string
	// Does says what the fix does, and GivesUp says what the user loses by it.
	Does, GivesUp string
	// Variable is set to Value in the user's settings.
	Variable, Value string
	// Check, if set, lets the user choose another value. It returns what is wrong with a value, or "".
	Check func(value string) (problem string)
	// Since is the first client version that is known to read the variable. Older is the
	// advice for earlier versions.
	Since string
	Older []string

	// Purpose is the purpose of the calls that the fix stops. A fix without one makes calls cheaper.
	Purpose string
	// Cause is the purpose of the calls that trigger those calls.
	Cause string
	// ByHand says that a person can still request such a call, so one does not show that the fix failed.
	ByHand bool
}

// These are written only while the program initializes.
var (
	declaredFixes  []Fix
	fixClientTitle string
)

// DeclareFixes makes known the fixes of the one client that has any. Only the registry
// in formats/client/registry calls it, when that package is initialized.
func DeclareFixes(clientTitle string, fixes []Fix) {
	fixClientTitle = clientTitle
	declaredFixes = fixes
}

// Fixes returns every fix. The caller must not change the slice.
func Fixes() []Fix { return declaredFixes }

// FixClientTitle returns the name of the client whose settings the fixes change.
func FixClientTitle() string { return fixClientTitle }

// FixNamed returns the fix whose kind or purpose is name.
func FixNamed(name string) (Fix, bool) {
	dashed := func(text string) string { return strings.ReplaceAll(text, "_", "-") }
	for _, fix := range Fixes() {
		if dashed(name) == fix.Kind || name != "" && dashed(name) == dashed(fix.Purpose) {
			return fix, true
		}
	}
	return Fix{}, false
}

// TooOld reports whether a client version is known to be too old to read the setting.
func (f Fix) TooOld(version string) bool {
	have := versionNumbers(version)
	need := versionNumbers(f.Since)
	return have != nil && slices.Compare(have, need) < 0
}

// versionNumbers returns the numbers that a version begins with.
func versionNumbers(version string) (numbers []int) {
	release, _, _ := strings.Cut(version, "-")
	for part := range strings.SplitSeq(release, ".") {
		n, err := strconv.Atoi(part)
		if err != nil {
			break
		}
		numbers = append(numbers, n)
	}
	return numbers
}
