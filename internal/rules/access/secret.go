package access

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"unicode"
)

// SecretPrefix tells a gasto key from a provider's, which the same request may also carry.
const SecretPrefix = "gasto_"

// NewSecret returns a secret with 128 random bits or more.
func NewSecret() string { return SecretPrefix + rand.Text() }

// CheckSecret refuses a secret that is shorter than those that gasto makes, or that a header might not carry.
func CheckSecret(secret string) error {
	const minLength = 26
	invalid := func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	random, hasPrefix := strings.CutPrefix(secret, SecretPrefix)
	if !hasPrefix || len(random) < minLength || strings.ContainsFunc(random, invalid) {
		return fmt.Errorf("it must be %s and then %d or more random letters and digits, "+
			"as from `openssl rand -hex 16`", SecretPrefix, minLength)
	}
	return nil
}

// Hash is the form in which a secret is kept. Secrets are too random to guess,
// so a quick hash is as safe as a slow one.
type Hash [sha256.Size]byte

// HashOf returns the hash of a secret.
func HashOf(secret string) Hash { return sha256.Sum256([]byte(secret)) }

// secretHeaders are the headers that may carry a key: gasto's own first, and then those of the providers' SDKs.
var secretHeaders = [...]string{"Gasto-Key", "Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key"}

// Secret returns the gasto key that a request carries, or "".
func Secret(r *http.Request) string {
	for _, name := range secretHeaders {
		for _, value := range r.Header[name] {
			if secret := secretIn(value); secret != "" {
				return secret
			}
		}
	}
	if strings.Contains(r.URL.RawQuery, SecretPrefix) {
		return secretIn(r.URL.Query().Get("key")) // where some of Google's SDKs put theirs
	}
	return ""
}

// secretIn reads a bare key, a bearer token, or the key id of an AWS signature.
func secretIn(value string) string {
	scheme, rest, hasScheme := strings.Cut(value, " ")
	if hasScheme && strings.EqualFold(scheme, "Bearer") {
		value = strings.TrimSpace(rest)
	} else if credential, ok := strings.CutPrefix(rest, "Credential="); ok {
		value, _, _ = strings.Cut(credential, "/")
	}
	if !strings.HasPrefix(value, SecretPrefix) {
		return ""
	}
	return value
}

// Strip takes every gasto key out of a request that is to be forwarded, and
// leaves a provider's key where it is.
func Strip(r *http.Request) {
	r.Header.Del("Gasto-Key")
	for _, name := range secretHeaders {
		for _, value := range r.Header[name] {
			if secretIn(value) != "" {
				r.Header.Del(name)
			}
		}
	}
	if !strings.Contains(r.URL.RawQuery, SecretPrefix) {
		return
	}
	if query := r.URL.Query(); secretIn(query.Get("key")) != "" {
		query.Del("key")
		r.URL.RawQuery = query.Encode()
	}
}
