package config

import "golang.org/x/sys/windows/registry"

// systemZone returns the zone's name, or "" if the registry has none.
func systemZone() string {
	const path = `SYSTEM\CurrentControlSet\Control\TimeZoneInformation`
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer func() { _ = key.Close() }()
	name, _, _ := key.GetStringValue("TimeZoneKeyName")
	return zoneOfWindowsName(name)
}
