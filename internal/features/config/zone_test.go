package config

import (
	"strings"
	"testing"
	_ "time/tzdata"

	"github.com/gasto-dev/gasto/internal/spend"
)

func TestWindowsNamesItsZones(t *testing.T) {
	for name, want := range map[string]string{
		"Romance Standard Time": "Europe/Paris", "Central Standard Time": "America/Chicago",
		"Central Standard Time (Mexico)": "America/Mexico_City", "UTC": "Etc/UTC", "UTC+12": "Etc/GMT-12", "Romance": "", "": "",
	} {
		if got := zoneOfWindowsName(name); got != want {
			t.Errorf("%q is %q, want %q", name, got, want)
		}
	}
	for line := range strings.Lines(windowsZones) {
		if name, _, isZone := strings.Cut(line, "="); isZone {
			if err := spend.Zone(zoneOfWindowsName(name)).Check(); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
