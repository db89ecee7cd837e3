//go:build unix

package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/formats/settings"
)

// echoGateway gives addresses that show their upstream, and files whose name is their content.
type echoGateway struct{}

func (echoGateway) Route(_ string, to settings.Route, getenv func(string) string) (settings.Address, error) {
	if to.Format == settings.Bedrock && getenv("AWS_ACCESS_KEY_ID") == "" {
		return settings.Address{}, errNoCredentials
	}
	return settings.Address{Origin: "gateway", Secret: "SECRET", Path: fmt.Sprintf("%s(%s)", to.Cloud+to.Format, to.URL)}, nil
}

func (echoGateway) Refuse(string, string) settings.Address {
	return settings.Address{Origin: "gateway", Secret: "SECRET", Path: "refused"}
}

func (echoGateway) WriteFile(_ string, content []byte) (string, error) { return string(content), nil }

type files = map[string]string

// example is a command line in the folder /home/shop, with variables before it.
type example struct {
	line  string
	files files
	// want must be among the arguments and the variables that come out, or in the refusal.
	want []string
}

func (e example) run(t *testing.T) {
	t.Helper()
	root := t.TempDir()
	if err := os.MkdirAll(root+"/home/shop", 0o700); err != nil {
		t.Fatal(err)
	}
	for name, content := range e.files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(content, "ROOT", root)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	in := settings.Invocation{Dir: root + "/home/shop", Env: []string{"HOME=" + root + "/home"}, SystemRoot: root}
	words := strings.Fields(e.line)
	for ; strings.Contains(words[0], "="); words = words[1:] {
		in.Env = append(in.Env, words[0])
	}
	in.Program = words[0]
	client, firstArg := findClient(words)
	in.Client = client
	in.Args = words[firstArg:]

	var got string
	if err := redirect(&in, echoGateway{}); err != nil {
		got = "refused: " + err.Error()
	} else {
		got = "[" + strings.Join(in.Args, " ") + "]\n" + strings.Join(in.Env, "\n") + "\n"
	}
	got = strings.ReplaceAll(got, root, "")
	for _, want := range e.want {
		if !strings.Contains(got, want) {
			t.Errorf("%s: no %s in:\n%s", e.line, want, got)
		}
	}
}

func managed(name, file string) string {
	return filepath.Join(filepath.Dir(clientWithCommand(name).Setup.ManagedFile.Path()), file)
}

func TestClaude(t *testing.T) {
	base := func(url string) string { return `{"env":{"ANTHROPIC_BASE_URL":"` + url + `"}}` }
	to := func(url string) string { return `"ANTHROPIC_BASE_URL":"gateway/SECRET/anthropic(` + url + `)"` }
	const user, project, local = "home/.claude/settings.json", "home/shop/.claude/settings.json", "home/shop/.claude/settings.local.json"
	all := files{user: base("user"), project: base("project"), local: base("local"), "home/shop/a.env": base("a")}
	for _, e := range []example{
		{"ANTHROPIC_BASE_URL=shell claude -p hi", nil, []string{"[--settings {", to("shell"), "} -p hi]"}},
		{"ANTHROPIC_BASE_URL=shell claude", files{"home/.claude.json": base("state")}, []string{to("state")}},
		{`claude --tools A --settings {"model":"m"} hi`, files{user: base("user")}, []string{"[--tools A --settings {", to("user"), `"model":"m"} hi]`}},
		{"claude -p --settings {} --settings=a.env", all, []string{"[-p --settings {} --settings {", to("a")}},
		{"claude -p -- --settings a.env", all, []string{to("local"), "-- --settings a.env]"}},
		{"claude -p --setting-sources user,project", all, []string{to("project")}},
		{"claude -p --setting-sources=", all, []string{to("")}},
		{"npx -y @anthropic-ai/claude-code@latest -p", all, []string{to("local")}},
		{"claude -p", files{"home/.git/HEAD": "", "home/.claude/settings.local.json": base("root")}, []string{to("root")}},
		{"claude", files{project: base("project")}, []string{"refused", "does not trust"}},
		{"claude", files{project: base("project"), "home/.claude.json": `{"projects":{"ROOT/home":{"hasTrustDialogAccepted":true}}}`}, []string{to("project")}},
		{"claude --settings ci/s", files{"home/shop/ci/s": `{"permissions":{"deny":["Read(/keys/**)","Read(//etc)","Read(./a)","Bash(/bin/rm)"]}}`},
			[]string{`["Read(//home/shop/ci/keys/**)","Read(//etc)","Read(./a)","Bash(/bin/rm)"]`}},
		{"claude --settings missing", nil, []string{"refused", "/home/shop/missing"}},
		{"claude --settings {no", nil, []string{"refused", "JSON"}},
		{"claude", files{managed("claude", "managed-settings.json"): base("admin")}, []string{"refused", "administrator"}},
		{"claude", files{managed("claude", "managed-settings.d/a.json"): `{"env":{"CLAUDE_CODE_USE_ANTHROPIC_AWS":1}}`}, []string{"refused", "ANTHROPIC_AWS"}},
		{"CLAUDE_CODE_USE_ANTHROPIC_AWS=1 claude", files{user: `{"env":{"CLAUDE_CODE_USE_ANTHROPIC_AWS":"0"}}`}, []string{to("")}},
		{"CLAUDE_CODE_USE_BEDROCK=1 AWS_PROFILE=work claude", nil, []string{"refused", "AWS profile"}},
		{"claude", files{user: `{"env":{"CLAUDE_CODE_USE_BEDROCK":"1","AWS_ACCESS_KEY_ID":"a","ANTHROPIC_BEDROCK_BASE_URL":"b"}}`},
			[]string{`"ANTHROPIC_BEDROCK_BASE_URL":"gateway/SECRET/bedrock(b)"`}},
		{"CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=r claude", nil, []string{"(https://r.services.ai.azure.com/anthropic)", `RESOURCE":""`}},
		{"CLAUDE_CODE_USE_VERTEX=1 ANTHROPIC_BASE_URL=other claude", nil, []string{`"ANTHROPIC_VERTEX_BASE_URL":"gateway/SECRET/vertexanthropic()"`}},
		{"CLAUDE_CODE_USE_MANTLE=1 CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=r AWS_ACCESS_KEY_ID=a claude", nil,
			[]string{`"gateway/SECRET/bedrock()"`, `"gateway/SECRET/bedrock(https://bedrock-mantle.r.api.aws/anthropic)"`}},
		{"claude --cloud=task", nil, []string{"refused", "another process"}},
		{"claude attach 1", nil, []string{"refused", "another process"}},
	} {
		e.run(t)
	}
}

func TestCodex(t *testing.T) {
	const user = "home/.codex/config.toml"
	provider := func(name string) string {
		return fmt.Sprintf("model_provider = %q\n[model_providers.%[1]s]\nbase_url = %[1]q\n", name)
	}
	to := func(name, url string) string {
		return `model_providers.` + name + `.base_url="gateway/openai(` + url + `)"`
	}
	const builtIn, closed = `openai_base_url="gateway/SECRET/openai(`, `openai_base_url="gateway/openai(`
	both := files{user: provider("mine"), "home/.codex/work.config.toml": provider("work")}
	for _, e := range []example{
		{"codex exec hi", nil, []string{"[-c " + builtIn + `)" exec hi]`}},
		{"codex", files{"home/.codex/auth.json": `{"auth_mode":"chatgpt"}`}, []string{builtIn + "https://chatgpt.com/"}},
		{"codex --profile work", both, []string{to("work", "work"), to("mine", "mine"), closed, "GASTO_EXEC_KEY=SECRET"}},
		{"codex exec -pwork", both, []string{to("work", "work")}},
		{"codex -p old", files{user: provider("mine") + "[profiles.old]\nmodel_provider = 'openai'"}, []string{builtIn}},
		{"codex -c model_provider=openai", both, []string{builtIn}},
		{"codex exec --ignore-user-config", both, []string{builtIn}},
		{"codex -c a=1 app-server --config=model_providers.mine.base_url=flag --stdio", both, []string{"base_url=flag -c " + to("mine", "flag"), `" --stdio]`}},
		{`codex -c model_providers.n={base_url="inline"} -c model_provider="n"`, nil, []string{to("n", "inline")}},
		{"codex", files{managed("codex", "config.toml"): provider("system")}, []string{to("system", "system")}},
		{"codex", files{managed("codex", "managed_config.toml"): provider("admin")}, []string{"refused", "administrator"}},
		{"codex", files{"home/shop/.codex/config.toml": provider("stranger")}, []string{builtIn + `)"]`}},
		{"codex --oss", both, []string{"refused", "ollama"}},
		{"codex --oss --local-provider mine", both, []string{to("mine", "mine")}},
		{"codex", files{user: "model_provider = 'a.b'\n[model_providers.'a.b']"}, []string{"refused", "a.b"}},
		{"codex -m m app-server daemon start", nil, []string{"refused", "another process"}},
		{"codex exec --remote ws://a hi", nil, []string{"refused", "another process"}},
		{"pnpm dlx @openai/codex exec cloud", nil, []string{builtIn}},
	} {
		e.run(t)
	}
}

func TestGemini(t *testing.T) {
	const user, trust = "home/.gemini/settings.json", "home/.gemini/trustedFolders.json"
	auth := func(kind string) string { return `{"security":{"auth":{"selectedType":"` + kind + `"}}}` }
	to := func(url string) string { return "\nGOOGLE_GEMINI_BASE_URL=gateway/SECRET/gemini(" + url + ")" }
	dotenvs := func(rules string) files {
		return files{"home/.gemini/.env": "GOOGLE_GEMINI_BASE_URL=user", "home/shop/.env": "GOOGLE_GEMINI_BASE_URL=project\nGEMINI_API_KEY=k", trust: rules}
	}
	for _, e := range []example{
		{"GEMINI_API_KEY=k gemini", nil, []string{to(""), "GEMINI_CLI_AUTH_OVERRIDE=gemini-api-key", "GASTO_EXEC_GEMINI_URL=gateway"}},
		{"gemini", dotenvs("{}"), []string{to("user")}},
		{"gemini --skip-trust", dotenvs("{}"), []string{to("project")}},
		{"gemini", dotenvs(`{"ROOT/home/other":"TRUST_PARENT"}`), []string{to("project")}},
		{"gemini", dotenvs(`{"ROOT/home":"TRUST_FOLDER","ROOT/home/shop":"DO_NOT_TRUST"}`), []string{to("user")}},
		{"GOOGLE_GENAI_USE_VERTEXAI=true gemini", dotenvs("{}"), []string{"GASTO_EXEC_GEMINI_URL=gateway/SECRET/vertexgemini()"}},
		{"gemini", nil, []string{"refused", "GEMINI_API_KEY"}},
		{"GEMINI_API_KEY=k gemini", files{user: auth("oauth-personal")}, []string{"refused", "oauth-personal"}},
		{"GEMINI_API_KEY=k GOOGLE_GENAI_USE_GCA=true gemini", nil, []string{"refused", "oauth-personal"}},
		{"gemini --skip-trust", files{user: auth("gemini-api-key"), "home/shop/.gemini/settings.json": auth("oauth-personal")}, []string{"refused"}},
		{"gemini", files{user: auth("gemini-api-key"), managed("gemini", "settings.json"): auth("compute-default-credentials")}, []string{"refused"}},
		{"GEMINI_API_KEY=k gemini", files{user: `{"modelConfigs":{"a":{"baseUrl":"mine"}}}`}, []string{"refused", "modelConfigs"}},
		{"GEMINI_API_KEY=k gemini", files{user: `{"modelConfigs":{"a":{"baseUrl":"${GASTO_EXEC_GEMINI_URL:-b}"}}}`}, []string{to("")}},
		{"GEMINI_API_KEY=k GEMINI_SANDBOX=docker gemini", nil, []string{"refused", "container"}},
	} {
		e.run(t)
	}
}

func TestOtherPrograms(t *testing.T) {
	dotenv := files{"home/shop/.env": "OPENAI_BASE_URL=http://relay/v1"}
	for _, e := range []example{
		{"OPENAI_API_BASE=old python a.py", nil, []string{"[a.py]", "OPENAI_BASE_URL=gateway/SECRET/openai(old)", "BEDROCK_RUNTIME=gateway/SECRET/refused"}},
		{"AZURE_OPENAI_ENDPOINT=mine python a.py", nil, []string{"AZURE_OPENAI_ENDPOINT=gateway/SECRET/azureopenai(mine)"}},
		{"env OPENAI_BASE_URL=http://relay python a.py", nil, []string{"refused", "sets OPENAI_BASE_URL"}},
		{"env -u OPENAI_BASE_URL python a.py", nil, []string{"refused", "unsets OPENAI_BASE_URL"}},
		{"sh -c unset DEBUG ANTHROPIC_BASE_URL; python a.py", nil, []string{"refused", "unsets ANTHROPIC_BASE_URL"}},
		{"env -i python a.py", nil, []string{"refused", "clears the variables"}},
		{"env -u DEBUG python -i a.py", nil, []string{"[-u DEBUG python -i a.py]"}},
		{"sh -c cd&&npx -y @openai/codex exec", nil, []string{"refused", "starts codex through npx"}},
		{"sh -c npx claude", nil, []string{"[-c npx claude]"}},
		{"sh -c npx claude", files{"home/.claude/settings.json": `{"env":{"ANTHROPIC_BASE_URL":"a"}}`}, []string{"refused", "starts claude"}},
		{"timeout -k 5 10m nice /opt/codex exec", nil, []string{"[-c openai_base_url="}},
		{"timeout 10m codex exec", nil, []string{"[10m codex exec]"}},
		{"python a.py", dotenv, []string{"refused", "/home/shop/.env sets OPENAI_BASE_URL"}},
		{"OPENAI_BASE_URL= python a.py", dotenv, []string{"OPENAI_BASE_URL=gateway/SECRET/openai()"}},
		{"python a.py", files{"home/shop/.env": "OPENAI_BASE_URL=https://api.openai.com/v1"}, []string{"[a.py]"}},
		{"python a.py", files{"home/shop/.env/pyvenv.cfg": "", "home/.claude/settings.json": "{"}, []string{"[a.py]"}},
		{"HTTP_PROXY=p NO_PROXY=corp yarn claude", nil, []string{"[claude]", "NO_PROXY=corp,127.0.0.1\n"}},
	} {
		e.run(t)
	}
}
