package config

import "golang.org/x/sys/windows/registry"

// systemZone returns the zone's name, or "" if the registry has none.
func systemZone() string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, `SYSTEM\CurrentControlSet\Control\TimeZoneInformation`, registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer func() { _ = key.Close() }()
	name, _, _ := key.GetStringValue("TimeZoneKeyName")
	return zoneOfWindowsName(name)
}
