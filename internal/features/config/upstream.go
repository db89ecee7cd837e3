package config

import (
	"fmt"
	"slices"
	"strings"
)

// Upstream returns the provider that stands for a client's base URL, and
// whether gasto.toml has it. With no base URL it is the format's own section,
// or else its maker. Path is what the client must add after /NAME.
func (c *Config) Upstream(format, baseURL string) (p Provider, path string, listed bool) {
	root := func(address string) string {
		address = strings.TrimRight(address, "/")
		if format == OpenAI {
			return strings.TrimSuffix(address, "/v1")
		}
		return address
	}
	if format == OpenAI && (baseURL == "" || root(baseURL) != strings.TrimRight(baseURL, "/")) {
		path = "/v1" // its clients leave the version to the base URL
	}
	p = Provider{Name: format, Format: format, URL: root(baseURL)}
	for _, section := range c.Providers {
		same := section.Format == format && (root(section.URL) == p.URL || baseURL == "" && section.Name == format)
		if same && (!listed || section.Name == format) {
			p, listed = section, true
		}
	}
	return p, path, listed
}

// Provider returns the section that has a name.
func (c *Config) Provider(name string) (Provider, bool) {
	if i := slices.IndexFunc(c.Providers, func(p Provider) bool { return p.Name == name }); i >= 0 {
		return c.Providers[i], true
	}
	return Provider{}, false
}

// AddProvider appends a section with a provider's url and format to gasto.toml.
func (h Home) AddProvider(p Provider) error {
	return h.edit(func(d *document, _ *Config) error {
		section := fmt.Sprintf("[providers.%s]\nurl = %s\n", p.Name, quoted(p.URL))
		if p.Format != p.Name {
			section += "format = " + quoted(p.Format) + "\n"
		}
		if len(d.text) > 0 {
			section = "\n" + section
		}
		d.text = append(d.text, strings.ReplaceAll(section, "\n", d.newline())...)
		return nil
	})
}
