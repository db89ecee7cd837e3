package limit

import "testing"

func FuzzLimit(f *testing.F) {
	for i, text := range []string{"2.50", "200", "1h30m", "none"} {
		f.Add(uint8(i), text)
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		kind := Kinds[int(which)%len(Kinds)]
		value, err := kind.Parse(text)
		if err != nil || (Limits{Max: map[Kind]int64{kind: value}}).Check() != nil {
			return
		}
		if again, err := kind.Parse(kind.Format(value)); err != nil || again != value {
			t.Fatalf("%d was written as %s, and read as %d: %v", value, kind.Format(value), again, err)
		}
	})
}
