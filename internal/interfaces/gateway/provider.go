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
	// Policies is nil where none concerns the provider.
	Policies *policy.Set
	// GastoKey is for an upstream that is itself a gasto server.
	GastoKey string

	dialect
	address     *url.URL
	credentials wire.Credentials
	// role stands in for credentials that expire, and is nil elsewhere.
	role aws.CredentialsProvider
	// label is the provider's name in reports and in the catalogue.
	label string
	// deployments has the models that have answered for Azure's deployments.
	deployments *sync.Map
	follower    *follower
}

// NewProvider reads a provider's credentials from the variables that it names,
// and from nowhere else.
func NewProvider(c config.Provider, getenv func(string) string) (*Provider, error) {
	if _, err := c.Complete(); err != nil {
		return nil, err
	}
	c.Timeout.Duration, c.Wait.Duration = cmp.Or(c.Timeout.Duration, defaultTimeout), cmp.Or(c.Wait.Duration, defaultWait)
	p := &Provider{Provider: c, label: policy.ProviderLabel(c.Name), deployments: new(sync.Map), follower: new(follower)}
	p.format = map[string]wire.Format{
		config.Anthropic: anthropic.Format, config.OpenAI: openai.Format, config.Bedrock: bedrock.Format, config.Gemini: gemini.Format,
	}[c.Format]
	p.address, _ = url.Parse(strings.TrimRight(c.URL, "/")) // Complete has parsed it
	p.azure = isAzure(c.Name, p.address.Hostname())

	switch {
	case c.KeyEnv != "":
		p.credentials.Key = strings.TrimSpace(getenv(c.KeyEnv))
		if p.credentials.Key == "" {
			return nil, fmt.Errorf("provider %s: the variable %s is not set; set it, or remove key_env so that callers bring their own keys", c.Name, c.KeyEnv)
		}
	case c.Format == config.Bedrock && c.Region != "" && getenv("AWS_ACCESS_KEY_ID") != "":
		p.credentials = wire.Credentials{
			AccessKeyID: getenv("AWS_ACCESS_KEY_ID"), SecretAccessKey: getenv("AWS_SECRET_ACCESS_KEY"),
			SessionToken: getenv("AWS_SESSION_TOKEN"), Region: c.Region,
		}
	case c.Format == config.Bedrock && c.Region != "":
		var err error
		if p.role, err = roleOf(getenv); err != nil {
			return nil, fmt.Errorf("provider %s: %w", c.Name, err)
		}
	}
	return p, nil
}

// Refuse answers in the provider's place, in the form of its own errors.
func (p *Provider) Refuse(w http.ResponseWriter, r *http.Request, kind wire.RefusalKind, message string) {
	if !strings.HasPrefix(message, "gasto") {
		message = "gasto: " + message
	}
	status, header, body := p.formatOf(pathBelow(r)).Refusal(wire.Refusal{Kind: kind, Message: message}, r.Header)
	maps.Copy(w.Header(), header)
	w.WriteHeader(status)
	_, _ = w.Write(body) // a caller that has left needs no answer
}

// target returns the upstream's address for an escaped path below the
// provider's name. A version that both the url and the path have stands once.
func (p *Provider) target(escapedPath, query string) *url.URL {
	target := *p.address
	base := target.EscapedPath()
	if last := base[max(strings.LastIndexByte(base, '/'), 0):]; strings.HasPrefix(last, "/v1") && strings.HasPrefix(escapedPath, last+"/") {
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

// lends reports whether a request goes out with the server's credentials, as
// its caller has brought none. An AWS signature is made for one address, and so is none.
func (p *Provider) lends(r *http.Request) bool {
	authorization := r.Header.Get("Authorization")
	own := authorization != "" && !strings.HasPrefix(authorization, "AWS4-") ||
		r.Header.Get("X-Api-Key") != "" || r.Header.Get("X-Goog-Api-Key") != "" || r.Header.Get("Api-Key") != "" ||
		strings.Contains(r.URL.RawQuery, "key=") && r.URL.Query().Get("key") != ""
	return !own && (p.credentials != (wire.Credentials{}) || p.role != nil)
}

// authorize gives a request the server's credentials, if it is to have them.
func (p *Provider) authorize(out *http.Request, body []byte) error {
	if !p.lends(out) {
		return nil
	}
	credentials := p.credentials
	if p.role != nil {
		keys, err := p.role.Retrieve(out.Context())
		if err != nil {
			return refusal{wire.BadGateway, "the server has no credentials for " + p.Name + ": " + err.Error()}
		}
		credentials = wire.Credentials{AccessKeyID: keys.AccessKeyID, SecretAccessKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, Region: p.Region}
	}
	if err := p.setCredentials(out, body, credentials); err != nil {
		return refusal{wire.BadRequest, err.Error()}
	}
	return nil
}
