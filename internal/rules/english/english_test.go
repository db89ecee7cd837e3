package english

import "testing"

func TestFormats(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Count(0, "call"), "0 calls"},
		{Count(1, "call"), "1 call"},
		{Count(1200, "call"), "1,200 calls"},
		{Brief(999), "999"},
		{Brief(999_500), "1M"},
		{Brief(1_250_000), "1.25M"},
		{Percent(1, 0), ""},
		{Percent(0, 1000), "0%"},
		{Percent(4, 1000), "<1%"},
		{Percent(126, 1000), "13%"},
		{FractionPercent(0.004), "<1%"},
		{RoundedPercent[int64](4, 1000), "0%"},
		{RoundedPercent[int64](0, 0), "0%"},
		{PrecisePercent(0.073), "7.3%"},
		{PrecisePercent(0.0996), "10%"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
