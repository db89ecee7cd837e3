package e2e

import (
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// openAPI is the server's own document.
type openAPI struct {
	t        testing.TB
	paths    map[string]map[string]any
	compiler *jsonschema.Compiler
}

func (s *runningServer) openAPI() *openAPI {
	s.t.Helper()
	var whole any
	var parts struct{ Paths map[string]map[string]any }
	s.get(&whole, "/api/v1/openapi.json", "")
	s.get(&parts, "/api/v1/openapi.json", "")
	compiler := jsonschema.NewCompiler()
	must(s.t, compiler.AddResource("mem:///openapi.json", whole))
	return &openAPI{s.t, parts.Paths, compiler}
}

// check fails unless an answer to a GET is as the document says.
func (o *openAPI) check(path string, answer any) {
	o.t.Helper()
	pointer := url.PathEscape(strings.ReplaceAll(path, "/", "~1"))
	schema, err := o.compiler.Compile("mem:///openapi.json#/paths/" + pointer + "/get/responses/200/content/application~1json/schema")
	must(o.t, err)
	if err := schema.Validate(answer); err != nil {
		o.t.Errorf("%s: %v", path, err)
	}
}

func TestAPIAnswersAsTheCommandLineDoes(t *testing.T) {
	t.Parallel()
	h := homeFrom(t, "testdata/captures/claude-subagent/home")
	var listed struct{ Runs []struct{ ID string } }
	h.json(&listed, "runs", "--sort", "cost")
	run := listed.Runs[0].ID
	s := h.serve()
	viewer, document := h.key("viewer"), s.openAPI()

	for _, c := range []struct{ path, query, command string }{
		{"/overview", "", ""},
		{"/report", "", "report"},
		{"/report", "by=model,purpose&by=hour&tz=Asia/Kolkata", "report --by model,purpose,hour --tz Asia/Kolkata"},
		{"/report", "where=purpose=subagent&where=purpose=unknown", "report --where purpose=subagent --where purpose=unknown"},
		{"/report", "since=2001-01&until=2001-02", "report --since 2001-01 --until 2001-02"},
		{"/runs", "", "runs"},
		{"/runs", "sort=cost&limit=1", "runs --sort cost --limit 1"},
		{"/runs/{run}", "", "runs " + run},
		{"/spread", "", "runs --spread"},
		{"/why", "", "why"},
		{"/why/{run}", "", "why " + run},
		{"/compare", "per=day", "why --compare day"},
		{"/prices", "", "prices"},
		{"/prices", "model=gpt-5&model=unheard-of", "prices gpt-5 unheard-of"},
		{"/status", "where=project=none", "statusline --where project=none"},
	} {
		var got, want any
		s.get(&got, "/api/v1"+strings.Replace(c.path, "{run}", run, 1)+"?"+c.query, viewer)
		h.json(&want, strings.Fields(c.command)...)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s?%s gives\n%v\nand gasto %s\n%v", c.path, c.query, got, c.command, want)
		}
		document.check("/api/v1"+c.path, got)
	}
	for _, path := range []string{"/api/v1/key", "/api/v1/keys", "/api/v1/arrivals"} {
		var got any
		s.get(&got, path, s.admin)
		document.check(path, got)
	}
	for _, route := range h.routes() {
		method, path, _ := strings.Cut(route.Pattern, " ")
		if strings.HasPrefix(path, "/api/") && !route.Open && document.paths[path][strings.ToLower(method)] == nil {
			t.Errorf("%s is not in the document", route.Pattern)
		}
	}
}

func TestAPISaysWhatIsWrongWithARequest(t *testing.T) {
	t.Parallel()
	s := newHome(t).serve()
	for path, want := range map[string]struct {
		status int
		text   string
	}{
		"/report?since=soon":      {http.StatusBadRequest, "2026-12-01"},
		"/report?by=engine":       {http.StatusBadRequest, "no dimension"},
		"/report?snice=today":     {http.StatusUnprocessableEntity, "snice"},
		"/report?workspace=other": {http.StatusUnprocessableEntity, "workspace"},
		"/runs?sort=size":         {http.StatusUnprocessableEntity, "recent"},
		"/runs/nothing":           {http.StatusNotFound, "no run"},
	} {
		a := s.send("GET", "/api/v1"+path, s.admin, "")
		wantStatus(t, path, a, want.status)
		wantText(t, a.body, want.text)
	}
}

// TestNoKeyReadsAnothersSpend tries every route that reads, so it also covers routes that are added later.
func TestNoKeyReadsAnothersSpend(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	owner := h.key("agent", "--name", "private-key", "--label", "project=private-project", "--label", "team=private-team")
	readers := map[string]string{"agent": h.key("agent"), "admin": h.key("admin", "--workspace", "other")}
	s := h.serve()
	s.export(owner, apiRequests("private-run", "req_private", 3))
	wantText(t, s.send("GET", "/api/v1/runs", h.key("viewer"), "").body, "private-run", "private-project")

	for _, route := range h.routes() {
		method, path := route.example()
		for role, key := range readers {
			if method != http.MethodGet || !slices.Contains(route.Roles, role) {
				continue
			}
			for _, query := range []string{"", "?by=project,run,key,model", "?workspace=default"} {
				a := s.send(method, strings.Replace(path, "/x", "/priv", 1)+query, key, "", "Gasto-Workspace", "default")
				if strings.Contains(a.body, "private-") || strings.Contains(a.body, testModel) {
					t.Errorf("%s%s shows an outside %s key: %s", route.Pattern, query, role, a.body)
				}
			}
		}
	}
	if total := h.total("--workspace", "other"); total.Calls != 0 {
		t.Errorf("the other workspace has %d calls", total.Calls)
	}
	wantText(t, h.run("report", "--workspace", "another").stderr, "no workspace")
	wantStatus(t, "asking for another key", s.send("GET", "/api/v1/report?where=key=private-key", readers["agent"], ""), http.StatusBadRequest)

	// Joining a run does not reveal the calls that it already had.
	s.export(readers["agent"], apiRequests("private-run", "req_own", 1))
	for key, want := range map[string]int64{readers["agent"]: 1, owner: 3, readers["admin"]: 0} {
		if got := s.calls(key); got != want {
			t.Errorf("a key reads %d calls, want %d", got, want)
		}
	}
	// The same ids in another workspace are other calls.
	s.export(readers["admin"], apiRequests("private-run", "req_private", 2))
	if other, own := h.total("--workspace", "other").Calls, h.total().Calls; other != 2 || own != 4 {
		t.Errorf("the workspaces have %d and %d calls, want 2 and 4", other, own)
	}
}

func TestServerFollowsLogsAndPrices(t *testing.T) {
	t.Parallel()
	logs := homeFrom(t, "testdata/captures/claude-subagent/home")
	want := logs.total()
	h := newHome(t)
	h.env = []string{"CLAUDE_CONFIG_DIR=" + h.path("claude")}
	h.write("gasto/gasto.toml", "")
	s := h.serve()
	total := func() sum {
		var report struct{ Total sum }
		must(t, json.Unmarshal([]byte(s.send("GET", "/api/v1/report", s.admin, "").body), &report))
		return report.Total
	}

	must(t, os.Rename(logs.path(".claude"), h.path("claude")))
	eventually(t, "the logs are read", func() bool { return total().Cost == want.Cost })
	must(t, os.Rename(logs.discounted("50"), h.path("gasto/gasto.toml")))
	eventually(t, "the discount holds", func() bool { return math.Abs(total().Cost-want.Cost/2) < 1e-6 })
}

// discounted sets a discount, and returns the file that holds it.
func (h *home) discounted(percent string) string {
	h.ok("prices", "discount", percent)
	return h.path("gasto/gasto.toml")
}
