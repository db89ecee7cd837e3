package config

import (
	_ "embed"
	"os"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// MachineZone returns the name of this machine's time zone, which stays right
// on other machines too. It is UTC where the system gives no name.
func MachineZone() spend.Zone {
	name, set := os.LookupEnv("TZ")
	if !set {
		name = systemZone()
	}
	if _, below, isPath := strings.Cut(name, "zoneinfo/"); isPath {
		name = below
	}
	if zone := spend.Zone(strings.TrimPrefix(name, ":")); zone != "" && zone.Check() == nil {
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
