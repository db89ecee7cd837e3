package setup

import (
	"cmp"
	"encoding/json"
	"path"

	"github.com/pelletier/go-toml/v2"

	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/settings"
	"github.com/gasto-dev/gasto/internal/rules/fault"
)

// KeyPlaceholder stands in managed settings for a key that the request did not give.
const KeyPlaceholder = "PUT_AN_AGENT_KEY_HERE"

// Managed is a file of settings that an administrator rolls out to a team's machines.
type Managed struct {
	Client  *client.Client
	Content []byte
	// NeedsKey is set if the content has KeyPlaceholder.
	NeedsKey bool
	// Warning is about the server's address, and is usually empty.
	Warning string
}

// ManagedSettings returns the settings that send a client's calls to a team's server, in
// the client's own syntax or as JSON. It reads none of this machine's settings.
func ManagedSettings(r Request, asJSON bool) (m Managed, err error) {
	j, err := newJob(r)
	if err != nil {
		return m, err
	}
	j.managed = true
	if j.Server, err = CheckServer(r.Server, ""); err != nil || j.Server.URL == "" {
		return m, fault.Invalid("--team takes an address like https://gasto.example.com, " +
			"and --key a key that begins with gasto_")
	}
	j.Server.Key = cmp.Or(j.Server.Key, KeyPlaceholder)
	if j.Extras[hookChange] { // the hook reads the server's address from the variables that push sets
		j.Extras[pushChange] = true
	}
	if err := j.checkExtras(); err != nil {
		return m, err
	}

	noFile := &settings.File{}
	noEnv := func(string) string { return "" }
	var edits []settings.Edit
	if export := j.client.Setup.Export; export != nil {
		edits = append(export.Enable(noFile, noEnv, j.Server), export.DisableContent...)
	}
	for _, extra := range Extras {
		if j.Extras[extra.Name] {
			edits = append(edits, extra.edits(j, noFile)...)
		}
	}

	m = Managed{Client: j.client, NeedsKey: r.Server.Key == ""}
	if lacksTLS(j.Server.URL) {
		m.Warning = noTLSWarning
	}
	if path.Ext(j.client.Setup.ManagedFile.Linux) == ".toml" && !asJSON {
		m.Content, err = toml.Marshal(tableOf(edits))
		return m, err
	}
	m.Content, err = json.MarshalIndent(tableOf(edits), "", "  ")
	m.Content = append(m.Content, '\n')
	return m, err
}

// tableOf returns the settings that some edits make from nothing.
func tableOf(edits []settings.Edit) map[string]any {
	root := map[string]any{}
	for _, edit := range edits {
		table := root
		for _, name := range edit.Key.Parent() {
			inner, exists := table[name].(map[string]any)
			if !exists {
				inner = map[string]any{}
				table[name] = inner
			}
			table = inner
		}
		name := edit.Key.Name()
		if edit.Append {
			list, _ := table[name].([]any)
			table[name] = append(list, edit.Value)
		} else {
			table[name] = edit.Value
		}
	}
	return root
}
