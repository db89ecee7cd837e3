package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

const (
	// ecsAgent is where ECS serves a task the credentials of its role.
	ecsAgent = "http://169.254.170.2"
	// roleMargin renews credentials this long before they expire.
	roleMargin  = 5 * time.Minute
	roleTimeout = 5 * time.Second
	maxRoleSize = 64 << 10
)

// containerRole is the endpoint at which ECS or EKS serves a container's credentials.
type containerRole struct{ address, token, tokenFile string }

// containerCredentials returns the source of the container's credentials, or nil if no variable names one.
func containerCredentials(getenv func(string) string) (aws.CredentialsProvider, error) {
	role := containerRole{
		address:   getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI"),
		token:     getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
		tokenFile: getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
	}
	if path := getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); path != "" {
		role.address = ecsAgent + "/" + strings.TrimPrefix(path, "/")
	}
	if role.address == "" {
		return nil, nil
	}
	if !isSecureEndpoint(role.address) {
		return nil, errors.New(
			"AWS_CONTAINER_CREDENTIALS_FULL_URI must be https, or http to this machine or its container agent")
	}
	return aws.NewCredentialsCache(role, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = roleMargin }), nil
}

// isSecureEndpoint reports whether secrets can be fetched from an address without crossing a network unencrypted.
func isSecureEndpoint(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	host := u.Hostname()
	ip, _ := netip.ParseAddr(host) // a name gives the zero address, which is none of these
	local := host == "localhost" || ip.IsLoopback() || ip.IsLinkLocalUnicast() || host == "fd00:ec2::23"
	return u.Scheme == "https" || u.Scheme == "http" && local
}

// Retrieve implements aws.CredentialsProvider.
func (c containerRole) Retrieve(ctx context.Context) (none aws.Credentials, err error) {
	ctx, cancel := context.WithTimeout(ctx, roleTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.address, nil)
	if err != nil {
		return none, err
	}
	if c.tokenFile != "" { // read each time, as it is rotated
		token, err := os.ReadFile(c.tokenFile)
		if err != nil {
			return none, err
		}
		c.token = strings.TrimSpace(string(token))
	}
	if c.token != "" {
		request.Header.Set("Authorization", c.token)
	}
	// A bare transport follows no redirects and uses no proxy.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return none, err
	}
	defer func() { _ = response.Body.Close() }()

	var given struct {
		AccessKeyID, SecretAccessKey, Token string
		Expiration                          time.Time
	}
	if response.StatusCode == http.StatusOK {
		err = json.NewDecoder(io.LimitReader(response.Body, maxRoleSize)).Decode(&given)
	}
	if err != nil || given.AccessKeyID == "" || given.SecretAccessKey == "" {
		return none, fmt.Errorf(
			"the container's endpoint answered %d with no credentials; give the task a role", response.StatusCode)
	}
	return aws.Credentials{
		AccessKeyID: given.AccessKeyID, SecretAccessKey: given.SecretAccessKey, SessionToken: given.Token,
		CanExpire: !given.Expiration.IsZero(), Expires: given.Expiration,
	}, nil
}
