package price

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"
)

// MaxCatalogueBytes bounds a catalogue file. It is many times the size of the built-in one.
const MaxCatalogueBytes = 16 << 20

// packedMark starts a packed catalogue, which is a format that can be parsed a piece at a time.
//
// The first line is packedMark and a checksum of the rest. Blocks follow, separated by empty lines. The first block
// is the CatalogueInfo. Each other block has a line for a provider, and then a line for each of its models: the
// modelHead, a tab and the modelPrices.
const packedMark = "gasto-catalogue-1 "

// CatalogueInfo says where a catalogue came from.
type CatalogueInfo struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Date    string `json:"date,omitempty"` // of its release, or of the file that was loaded
	Credit  string `json:"credit,omitempty"`
	Loaded  bool   `json:"loaded"` // by the user
}

type providerHead struct {
	ID            string   `json:"id"`
	ModelMatch    *matcher `json:"model_match,omitempty"`
	ProviderMatch *matcher `json:"provider_match,omitempty"`
	Fallbacks     []string `json:"fallback_model_providers,omitempty"`
}

type modelHead struct {
	ID    string   `json:"id"`
	Match *matcher `json:"match,omitempty"`
}

// Pack checks a catalogue in the format of genai-prices' data.json or data_slim.json, and returns it in the packed
// format, which NewBook opens quickly.
func Pack(upstream []byte, info CatalogueInfo) ([]byte, error) {
	if len(upstream) > MaxCatalogueBytes {
		return nil, fmt.Errorf("the catalogue is larger than the limit of %d MiB", MaxCatalogueBytes>>20)
	}
	var providers []struct {
		providerHead
		Models []json.RawMessage `json:"models"`
	}
	if err := json.Unmarshal(upstream, &providers); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(upstream[:syntax.Offset], []byte("\n")), err)
		}
		return nil, errors.New("this is not a list of providers with their models")
	}
	var body strings.Builder
	body.WriteString(encode(info))
	models := 0
	for i, p := range providers {
		p.ID = strings.ToLower(strings.TrimSpace(p.ID))
		if p.ID == "" {
			return nil, fmt.Errorf("provider number %d has no id", i+1)
		}
		body.WriteString("\n\n" + encode(p.providerHead))
		for j, model := range p.Models {
			line, err := packModel(model)
			if err != nil {
				return nil, fmt.Errorf("provider %.60q, model number %d: %w", p.ID, j+1, err)
			}
			body.WriteString("\n" + line)
			models++
		}
	}
	if models == 0 {
		return nil, errors.New("the catalogue has no models")
	}
	body.WriteString("\n")
	return []byte(packedMark + checksum(body.String()) + "\n" + body.String()), nil
}

func packModel(upstream []byte) (string, error) {
	var head modelHead
	if err := json.Unmarshal(upstream, &head); err != nil || head.ID == "" {
		return "", errors.New("it needs an id, and its match must be a rule")
	}
	var prices modelPrices
	err := json.Unmarshal(upstream, &prices)
	if err == nil {
		_, err = prices.tariff()
	}
	if err != nil {
		return "", fmt.Errorf("%.60q: %w", head.ID, err)
	}
	return encode(head) + "\t" + encode(prices), nil
}

func encode(value any) string {
	text, _ := json.Marshal(value) // plain data, which was just decoded
	return string(text)
}

func checksum(text string) string { return fmt.Sprintf("%016x", xxh3.HashString(text)) }
