package access

import (
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"
)

func TestFindingAndStrippingAKey(t *testing.T) {
	const key = "gasto_abc"
	const signature = "/20261201/us-east-1/bedrock/aws4_request, SignedHeaders=host, Signature=00"
	type header = http.Header
	check := func(sent header, query, wantSecret string, wantHeader header, wantQuery string) {
		t.Helper()
		r := &http.Request{Header: sent.Clone(), URL: &url.URL{RawQuery: query}}
		if got := Secret(r); got != wantSecret {
			t.Errorf("the secret is %q, want %q", got, wantSecret)
		}
		Strip(r)
		if !reflect.DeepEqual(r.Header, wantHeader) || r.URL.RawQuery != wantQuery {
			t.Errorf("%v and %q are forwarded, want %v and %q", r.Header, r.URL.RawQuery, wantHeader, wantQuery)
		}
	}
	none := header{}
	check(none, "", "", none, "")
	for _, name := range []string{"Gasto-Key", "Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key"} {
		check(header{name: {key}}, "", key, none, "")
	}
	check(header{"Authorization": {"Bearer " + key}}, "", key, none, "")
	check(header{"Authorization": {"bearer  " + key}}, "", key, none, "")
	check(header{"Authorization": {"AWS4-HMAC-SHA256 Credential=" + key + signature}}, "", key, none, "")
	check(header{"X-Api-Key": {"sk-provider", key}}, "", key, none, "")
	check(none, "alt=sse&key="+key, key, none, "alt=sse")

	// With several keys, the first header's is used and all are stripped.
	check(header{"Gasto-Key": {key}, "X-Api-Key": {"gasto_other"}}, "key=gasto_third", key, none, "")
	// gasto's own header is never forwarded.
	check(header{"Gasto-Key": {"mistyped"}}, "", "", none, "")

	// A provider's key is left as it is.
	for _, value := range []string{"Bearer sk-provider", "Bearer sk-" + key, "AWS4-HMAC-SHA256 Credential=EXAMPLE" + signature} {
		provider := header{"Authorization": {value}}
		check(provider, "", "", provider, "")
		check(header{"Authorization": {value}, "Gasto-Key": {key}}, "", key, provider, "")
	}
	check(none, "key=provider&alt=sse", "", none, "key=provider&alt=sse")
	check(none, "name="+key+"&alt=sse", "", none, "name="+key+"&alt=sse")
}

func TestCheckSecret(t *testing.T) {
	random := strings.Repeat("a1", 13)
	for secret, valid := range map[string]bool{
		NewSecret():                 true,
		SecretPrefix + random:       true,
		SecretPrefix + random[1:]:   false,
		SecretPrefix + random + "é": false,
		SecretPrefix + random + "/": false,
		SecretPrefix + random + " ": false,
		"other_" + random:           false,
		"":                          false,
	} {
		if err := CheckSecret(secret); (err == nil) != valid {
			t.Errorf("%q: got %v, want it valid: %t", secret, err, valid)
		}
	}
}

// Hashes are stored, so another hash function would lock every key out.
func TestTheHashIsSHA256(t *testing.T) {
	const want = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	if got := fmt.Sprintf("%x", HashOf("abc")); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
