package launch

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/settings"
	"github.com/gasto-dev/gasto/internal/spend"
)

// The clouds, by their names in the catalogue of prices.
const Azure, Vertex = "azure", "vertex"

const (
	bedrockURL       = "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"
	claudeBedrockURL = "ANTHROPIC_BEDROCK_BASE_URL"
	claudeVertexURL  = "ANTHROPIC_VERTEX_BASE_URL"
	geminiVertexURL  = "GOOGLE_VERTEX_BASE_URL"
	azureURL         = "AZURE_OPENAI_ENDPOINT"
)

// sdk is a service, with the variables from which programs take its base URL.
type sdk struct {
	format, cloud string
	names         []string
}

var sdks = []sdk{
	{config.Anthropic, "", []string{settings.AnthropicURL, "ANTHROPIC_API_URL"}},
	{config.OpenAI, "", []string{settings.OpenAIURL, "OPENAI_API_BASE"}},
	{config.Gemini, "", []string{settings.GeminiURL}},
	{config.Bedrock, "", []string{bedrockURL, claudeBedrockURL}},
	{config.Anthropic, Vertex, []string{claudeVertexURL}},
	{config.Gemini, Vertex, []string{geminiVertexURL}},
	{config.OpenAI, Azure, []string{azureURL}},
	{config.OpenAI, Azure, []string{"AZURE_API_BASE"}},
}

// VertexURL returns where Vertex AI serves a location.
func VertexURL(location string) string {
	switch location {
	case "", "global":
		return "https://aiplatform.googleapis.com"
	case "us", "eu":
		return "https://aiplatform." + location + ".rep.googleapis.com"
	}
	return "https://" + location + "-aiplatform.googleapis.com"
}

// ErrNoCredentials is a gateway's answer for a Bedrock whose calls it could not sign anew.
var ErrNoCredentials = errors.New("the gateway signs calls to Bedrock anew, with keys from the environment and never from an AWS profile; " +
	"set AWS_REGION, and run: eval \"$(aws configure export-credentials --format env)\"")

// pointSDKs sets, in out, the variables that any program may read. If a format
// cannot be served, only its calls are refused, since most programs make none.
func (l *Launch) pointSDKs(g Gateway, out *Launch) error {
	// Clients for Azure take OpenAI's base URL for their own, or reject the two together.
	onlyAzure := l.Getenv(azureURL) != "" && l.Getenv("OPENAI_API_KEY") == ""
	for _, sdk := range sdks {
		to := l.sdkRoute(sdk)
		if to.URL == "" && (sdk.cloud == Azure || sdk.format == config.OpenAI && onlyAzure) {
			continue
		}
		address, err := g.Route(cmp.Or(sdk.cloud, sdk.format), to, l.Getenv)
		if errors.Is(err, ErrNoCredentials) {
			address = g.Refuse(sdk.format, err.Error())
			err = nil
		}
		if err != nil {
			return err
		}
		for _, name := range sdk.names {
			out.Setenv(name, address.SecretURL())
		}
	}
	// With a base URL, Claude Code wants more. A program may start it by its path.
	for name, value := range settings.ClaudeBehindGateway(l.userRouting("claude"), l.Getenv) {
		out.Setenv(name, value)
	}
	l.skipProxy(out)
	return nil
}

func (l *Launch) sdkRoute(sdk sdk) settings.Route {
	to := settings.Route{Format: sdk.format, Cloud: sdk.cloud}
	names := sdk.names
	switch names[0] {
	case settings.AnthropicURL:
		to = settings.Client{ID: spend.ClaudeCode}.Route(&settings.File{}, l.Getenv)
	case settings.GeminiURL:
		to = settings.Client{ID: spend.GeminiCLI}.Route(l.userRouting("gemini"), l.Getenv)
	case bedrockURL:
		names = append(slices.Clone(names), "AWS_ENDPOINT_URL")
	}
	for _, name := range names {
		to.URL = cmp.Or(to.URL, l.Getenv(name))
	}
	return to
}

// userRouting returns the user's file that says where a client sends its calls.
// One that cannot be read stops only that client's own launch, and is empty here.
func (l *Launch) userRouting(name string) *settings.File {
	if client, err := settings.Find(name, l.Getenv); err == nil {
		if file, err := settings.Read(client.Routing().Path); err == nil {
			return file
		}
	}
	return &settings.File{}
}

// skipProxy keeps calls to the gateway from a proxy, which could not reach it.
func (l *Launch) skipProxy(out *Launch) {
	proxies := []string{"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"}
	direct := cmp.Or(l.Getenv("no_proxy"), l.Getenv("NO_PROXY"))
	if direct == "*" || !slices.ContainsFunc(proxies, func(name string) bool { return l.Getenv(name) != "" }) {
		return
	}
	if direct != "" {
		direct += ","
	}
	out.Setenv("NO_PROXY", direct+"127.0.0.1")
	out.Setenv("no_proxy", direct+"127.0.0.1")
}

// checkDotenv refuses a program whose base URL may come from a .env file. It
// would either ignore the gateway, or send that upstream's key to the maker.
// The file's URL is not taken on trust, as the program may never read it.
func (l *Launch) checkDotenv() error {
	file, err := settings.Read(filepath.Join(l.Dir, ".env"))
	if err != nil {
		return nil //nolint:nilerr // a virtual environment's folder may have this name
	}
	for _, sdk := range sdks {
		for _, name := range sdk.names {
			_, set := l.lookupEnv(name)
			url := file.Text(name)
			if url != "" && !set && url != l.sdkRoute(sdk).URL && settings.Origin(url) != config.OfficialURL(sdk.format, "") {
				return fmt.Errorf("%s sets %s, and gasto cannot tell whether the command reads it; "+
					"move it from the file into the environment, or set it there to nothing if the command ignores the file", file.Path, name)
			}
		}
	}
	return nil
}
