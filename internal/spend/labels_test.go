package spend

import "testing"

func TestACallsAttributesWinOverItsRuns(t *testing.T) {
	for _, c := range [][3]string{
		{"key=a", "key=a&team=pay", "key=a&team=pay"},
		{"key=a&team=pay", "team=pay", "key=a&team=pay"},
		{"team=pay", "key=a&team=payments", "key=a&team=pay"},
		{"", "team=pay", "team=pay"},
	} {
		if got := (Labels{Attributes: c[0]}).Inherit(&Labels{Attributes: c[1]})[Attributes]; got != c[2] {
			t.Errorf("%q within %q is %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
