package bedrock

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sigv4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/gasto-dev/gasto/internal/formats/wire"
)

// signer is shared because it caches the signing key that it derives for each day.
var signer = sync.OnceValue(func() *sigv4.Signer { return sigv4.NewSigner() })

func (format) Authorize(r *http.Request, body []byte, c wire.Credentials) error {
	// These belong to the caller's signature, if it made one.
	r.Header.Del("X-Amz-Date")
	r.Header.Del("X-Amz-Content-Sha256")
	switch {
	case c.Key != "" || c.AccessKeyID == "" || c.SecretAccessKey == "":
		return wire.SetKey(r, "Authorization", "Bearer ", c.Key)
	case c.Region == "":
		return errors.New("signing a request for Bedrock needs a region; give the provider one")
	}
	wire.ClearKeys(r.Header)

	// Sign only the headers that matter, since a proxy on the way may change the others.
	signed := r.WithContext(r.Context())
	signed.Header = http.Header{}
	signed.ContentLength = 0
	for name, values := range r.Header {
		if name == "Content-Type" || strings.HasPrefix(name, "X-Amz-") || strings.HasPrefix(name, "X-Amzn-Bedrock-") {
			signed.Header[name] = values
		}
	}
	hash := sha256.Sum256(body)
	keys := aws.Credentials{AccessKeyID: c.AccessKeyID, SecretAccessKey: c.SecretAccessKey, SessionToken: c.SessionToken}
	service := "bedrock"
	if strings.Contains(r.URL.Host, "bedrock-mantle") {
		service = "bedrock-mantle"
	}
	err := signer().SignHTTP(r.Context(), keys, signed, hex.EncodeToString(hash[:]), service, c.Region, time.Now())
	if err != nil {
		return fmt.Errorf("signing a request for Bedrock: %w", err)
	}
	r.Host = signed.Host // the signer strips a default port
	maps.Copy(r.Header, signed.Header)
	return nil
}
