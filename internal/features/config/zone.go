package config

import (
	_ "embed"
	"os"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// MachineZone returns the IANA name of this machine's time zone, which means the same
// on other machines. It is UTC if the system gives no name.
func MachineZone() spend.Zone {
	name, set := os.LookupEnv("TZ")
	if !set {
		name = systemZone()
	}
	if _, rest, isPath := strings.Cut(name, "zoneinfo/"); isPath {
		name = rest
	}
	zone := spend.Zone(strings.TrimPrefix(name, ":"))
	if zone != "" && zone.Check() == nil {
		return zone
	}
	return "UTC"
}

//go:embed windows_zones.txt
var windowsZones string

// zoneOfWindowsName returns IANA's name for a zone that Windows names, or "".
func zoneOfWindowsName(name string) string {
	for line := range strings.Lines(windowsZones) {
		if zone, found := strings.CutPrefix(line, name+"="); found {
			return strings.TrimSpace(zone)
		}
	}
	return ""
}
