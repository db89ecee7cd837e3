package gateway

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/formats/client/registry"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/formats/wire/anthropic"
	"github.com/gasto-dev/gasto/internal/formats/wire/bedrock"
	"github.com/gasto-dev/gasto/internal/formats/wire/gemini"
	"github.com/gasto-dev/gasto/internal/formats/wire/openai"
	"github.com/gasto-dev/gasto/internal/rules/policy"
)

const (
	// defaultTimeout is as long as the providers' own SDKs wait for an answer.
	defaultTimeout = 10 * time.Minute
	// defaultWait is how long a call waits for others' holds to settle.
	defaultWait = 2 * time.Minute
)

// Provider is an upstream, ready to be called.
type Provider struct {
	config.Provider
	// Policies is nil if no policy applies to the provider.
	Policies *policy.Set
	// GastoKey is for an upstream that is itself a gasto server.
	GastoKey string

	apiVariant
	address     *url.URL
	credentials wire.Credentials
	// role, if set, supplies AWS credentials that expire.
	role aws.CredentialsProvider
	// label is the provider's name in reports and in the catalogue.
	label string
	// deployments maps each Azure deployment to the model that last answered for it.
	deployments *sync.Map
	poller      *batchPoller
}

// NewProvider reads a provider's credentials from the environment variables that
// its configuration implies, and from nowhere else.
func NewProvider(c config.Provider, getenv func(string) string) (*Provider, error) {
	if _, err := c.Complete(); err != nil {
		return nil, err
	}
	c.Timeout.Duration = cmp.Or(c.Timeout.Duration, defaultTimeout)
	c.Wait.Duration = cmp.Or(c.Wait.Duration, defaultWait)
	p := &Provider{Provider: c, label: policy.ProviderLabel(c.Name), deployments: new(sync.Map), poller: new(batchPoller)}
	p.format = map[string]wire.Format{
		config.Anthropic: anthropic.Format, config.OpenAI: openai.Format,
		config.Bedrock: bedrock.Format, config.Gemini: gemini.Format,
	}[c.Format]
	p.address, _ = url.Parse(strings.TrimRight(c.URL, "/")) // Complete has parsed it
	p.azure = isAzure(c.Name, p.address.Hostname())

	switch {
	case c.KeyEnv != "":
		p.credentials.Key = strings.TrimSpace(getenv(c.KeyEnv))
		if p.credentials.Key == "" {
			return nil, fmt.Errorf("provider %s: the variable %s is not set; "+
				"set it, or remove key_env so that callers bring their own keys", c.Name, c.KeyEnv)
		}
	case c.Format == config.Bedrock && c.Region != "" && getenv("AWS_ACCESS_KEY_ID") != "":
		p.credentials = wire.Credentials{
			AccessKeyID: getenv("AWS_ACCESS_KEY_ID"), SecretAccessKey: getenv("AWS_SECRET_ACCESS_KEY"),
			SessionToken: getenv("AWS_SESSION_TOKEN"), Region: c.Region,
		}
	case c.Format == config.Bedrock && c.Region != "":
		role, err := containerCredentials(getenv)
		if err != nil {
			return nil, fmt.Errorf("provider %s: %w", c.Name, err)
		}
		p.role = role
	}
	return p, nil
}

// Refuse answers a request with an error in the provider's own format.
func (p *Provider) Refuse(w http.ResponseWriter, r *http.Request, kind wire.ErrorKind, message string) {
	if !strings.HasPrefix(message, "gasto") {
		message = "gasto: " + message
	}
	refusal := wire.GatewayError{Kind: kind, Message: message}
	status, header, body := p.formatOf(pathBelow(r)).EncodeError(refusal, registry.SenderOf(r.Header))
	maps.Copy(w.Header(), header)
	w.WriteHeader(status)
	_, _ = w.Write(body) // this fails only if the caller has disconnected
}

// target returns the upstream URL for an escaped path after the provider's name. If the
// base URL ends with the version that the path starts with, it is not repeated.
func (p *Provider) target(escapedPath, query string) *url.URL {
	target := *p.address
	base := target.EscapedPath()
	last := base[max(strings.LastIndexByte(base, '/'), 0):]
	if strings.HasPrefix(last, "/v1") && strings.HasPrefix(escapedPath, last+"/") {
		escapedPath = escapedPath[len(last):]
	}
	target.RawPath = base + escapedPath
	target.Path, _ = url.PathUnescape(target.RawPath) // both parts came from parsed URLs
	if target.RawQuery != "" && query != "" {
		target.RawQuery += "&"
	}
	target.RawQuery += query
	return &target
}

// usesServerKey reports whether a request is sent with the server's credentials, because the
// caller has none. An AWS signature does not count, as it is valid only for the gateway's URL.
func (p *Provider) usesServerKey(r *http.Request) bool {
	authorization := r.Header.Get("Authorization")
	callerHasKey := authorization != "" && !strings.HasPrefix(authorization, "AWS4-") ||
		r.Header.Get("X-Api-Key") != "" || r.Header.Get("X-Goog-Api-Key") != "" || r.Header.Get("Api-Key") != "" ||
		strings.Contains(r.URL.RawQuery, "key=") && r.URL.Query().Get("key") != ""
	return !callerHasKey && (p.credentials != (wire.Credentials{}) || p.role != nil)
}

// authorize adds the server's credentials to a request, unless the caller has its own.
func (p *Provider) authorize(out *http.Request, body []byte) error {
	if !p.usesServerKey(out) {
		return nil
	}
	credentials := p.credentials
	if p.role != nil {
		keys, err := p.role.Retrieve(out.Context())
		if err != nil {
			return callerError{wire.BadGateway, "the server has no credentials for " + p.Name + ": " + err.Error()}
		}
		credentials = wire.Credentials{
			AccessKeyID: keys.AccessKeyID, SecretAccessKey: keys.SecretAccessKey,
			SessionToken: keys.SessionToken, Region: p.Region,
		}
	}
	if err := p.setCredentials(out, body, credentials); err != nil {
		return callerError{wire.BadRequest, err.Error()}
	}
	return nil
}
