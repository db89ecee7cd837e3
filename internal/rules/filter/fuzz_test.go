package filter

import "testing"

func FuzzFilter(f *testing.F) {
	f.Add("project=shop", "team=a=b")
	f.Add("model != openai/GPT-4o", "MCP = stock")
	f.Fuzz(func(t *testing.T, first, second string) {
		filter, err := Parse([]string{first, second})
		if err != nil {
			return
		}
		if again, err := Parse(filter.Conditions()); err != nil || !again.Equal(filter) {
			t.Fatalf("%q was read back as %q: %v", filter.Conditions(), again.Conditions(), err)
		}
	})
}
