package settings

import (
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/gasto-dev/gasto/internal/formats/syntax"
)

const (
	// KeyHeader carries a gasto key, so that Authorization stays free for the client's login.
	KeyHeader = "Gasto-Key"
	// LogsPath is where OTLP over HTTP takes logs.
	LogsPath = "/v1/logs"
)

// Server is a gasto server's address, with the secret of an agent key.
type Server struct{ URL, Key string }

// Export is how a client's telemetry is configured, by its settings and the environment.
type Export struct {
	// On is set if the client exports its log events, which are what reports its calls.
	On bool
	// MetricsOnly is set if it exports metrics instead.
	MetricsOnly bool
	// HasExporter is set if an exporter for log events is configured, even one that is off.
	HasExporter bool
	// Server is where the events go. Its Key is empty unless they carry a gasto key.
	Server
	// OverriddenBy names a variable that overrides the file, so that the events
	// do not go where the file says.
	OverriddenBy string
	// Content names the settings that put prompts or tool details into the export.
	Content []string
}

// secretPattern is compiled at its first use, since most commands never need it.
var secretPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bgasto_[A-Z0-9]{6,}\b`) })

// IsKey reports whether a text has the form of a gasto key.
func IsKey(text string) bool { return text != "" && secretPattern().FindString(text) == text }

// SecretsIn returns the gasto keys in a text.
func SecretsIn(text string) []string { return secretPattern().FindAllString(text, -1) }

// SecretIn returns the first gasto key that a setting's value holds, or "".
func SecretIn(value any) string { return secretPattern().FindString(syntax.CompactJSON(value)) }

// ReplaceSecrets replaces every gasto key in a text.
func ReplaceSecrets(text, with string) string {
	return secretPattern().ReplaceAllLiteralString(text, with)
}

// AddKeyHeader returns the edit that sets a list of headers to the user's own, plus a gasto key.
func AddKeyHeader(key Key, headers, separator, secret string) Edit {
	header := KeyHeader + ": " + secret
	oldHeader := regexp.MustCompile(`(?i)` + KeyHeader + `\s*:\s*\w*`)
	headers = strings.TrimSpace(headers)
	switch {
	case oldHeader.MatchString(headers):
		headers = oldHeader.ReplaceAllLiteralString(headers, header)
	case headers != "":
		headers += separator + header
	default:
		headers = header
	}
	return Edit{Key: key, Value: headers, Extends: true}
}

// Origin returns a URL's scheme, host and port, or "" if it is not an HTTP URL.
// Messages show only this part, since the rest may hold a secret.
func Origin(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return u.Scheme + "://" + u.Host
}
