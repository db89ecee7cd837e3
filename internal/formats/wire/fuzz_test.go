package wire_test

import (
	"net/http"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/gasto-dev/gasto/internal/formats/client/registry"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// A metered path cannot be read as another path, and a header can put only a valid name on a call.
func FuzzPathAndHeaders(f *testing.F) {
	for i, e := range endpoints {
		f.Add(uint8(i), e.path, "User-Agent: claude-cli/2.1.3 (external, sdk-ts)\nX-Claude-Code-Session-Id: s\nX-Claude-Code-Agent-Id: a")
	}
	f.Add(uint8(2), "/v1/batches", "User-Agent: codex_exec/0.1\nThread-Id: t\nX-Codex-Parent-Thread-Id: p\n"+
		`X-Codex-Turn-Metadata: {"request_kind":"compaction","workspaces":{"/shop":{}}}`)
	f.Fuzz(func(t *testing.T, which uint8, path, headers string) {
		route := endpoints[int(which)%len(endpoints)].format.Route(http.MethodPost, path)
		if route.Billing == wire.Unmeterable && route.Reason == "" || route.Billing == wire.Metered && strings.Contains(route.Model, "..") {
			t.Fatalf("got %+v", route)
		}
		header := http.Header{}
		for line := range strings.SplitSeq(headers, "\n") {
			name, value, _ := strings.Cut(line, ": ")
			header.Add(name, value)
		}
		c := registry.CallerOf(header, &wire.Request{})
		for _, name := range []string{c.Version, c.Session, c.Run.ID, c.Run.Scope, c.Parent.ID, c.Agent, c.Purpose} {
			if len(name) > 3*spend.MaxNameBytes || strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name) {
				t.Fatalf("got %+v", c)
			}
		}
	})
}
