package gemini

import (
	"bytes"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// usage is usageMetadata, or the usage of an interaction. Its prompt count includes
// cached tokens but not tool tokens. Its candidates count excludes thoughts.
type usage struct {
	prompt, cached, tools, candidates, thoughts, total int64
	promptMedia, cachedMedia, toolMedia, outputMedia   wire.Media
	// Only an interaction's usage counts its grounding.
	grounding grounding
}

// ReadUsage reads usageMetadata, or the usage of an interaction, without its answer.
func ReadUsage(s *jsonscan.Scanner) wire.Usage {
	var u usage
	var read wire.Usage
	u.decode(s, &read.Service)
	read.Counts = u.tokens(&u.grounding, &read.Service).Plus(u.grounding.fees(false))
	return read
}

func (u *usage) decode(s *jsonscan.Scanner, service *spend.Service) {
	var buffer [40]byte
	hasTier := false
	for o := s.Object(); o.Next(); {
		switch string(foldKey(buffer[:0], o.Key)) {
		case "prompttokencount", "totalinputtokens":
			u.prompt = wire.ReadCount(s)
		case "cachedcontenttokencount", "totalcachedtokens":
			u.cached = wire.ReadCount(s)
		case "tooluseprompttokencount", "totaltoolusetokens":
			u.tools = wire.ReadCount(s)
		case "candidatestokencount", "responsetokencount", "totaloutputtokens":
			u.candidates = max(u.candidates, wire.ReadCount(s))
		case "thoughtstokencount", "totalthoughttokens":
			u.thoughts = wire.ReadCount(s)
		case "totaltokencount", "totaltokens":
			u.total = wire.ReadCount(s)
		case "prompttokensdetails", "prompttokendetails", "inputtokensbymodality":
			decodeMedia(&u.promptMedia, s, service)
		case "cachetokensdetails", "cachedtokensbymodality":
			decodeMedia(&u.cachedMedia, s, service)
		case "tooluseprompttokensdetails", "toolusetokensbymodality":
			decodeMedia(&u.toolMedia, s, service)
		case "candidatestokensdetails", "responsetokensdetails", "outputtokensbymodality":
			decodeMedia(&u.outputMedia, s, service)
		case "groundingtoolcount":
			u.grounding.decodeCounts(s, service)
		case "servicetier", "traffictype":
			// If both are given, prefer the one that names a tier other than the default.
			tier := s.Escaped()
			if len(tier) > 0 && (!hasTier || service.Tier == "") {
				wire.SetTier(service, tier)
				hasTier = true
			}
		case "initialinputtokens": // the input count includes these
		case "rawprompttoken", "modelinvocationtokencounts", "billablepromptusage": // the same work, measured in other ways
		default:
			wire.NoteUnknownField(service, "usageMetadata", o.Key, s)
		}
	}
}

// foldKey appends a key in lower case and without underscores, as Google's
// SDKs write each in two ways.
func foldKey(plain, key []byte) []byte {
	for _, c := range key {
		if c != '_' {
			plain = append(plain, c|0x20)
		}
	}
	return plain
}

func decodeMedia(media *wire.Media, s *jsonscan.Scanner, service *spend.Service) {
	for list := s.Array(); list.Next(); {
		var modality []byte
		var tokens int64
		for o := s.Object(); o.Next(); {
			switch string(o.Key) {
			case "modality":
				modality = s.Escaped()
			case "tokenCount", "token_count", "tokens":
				tokens = wire.ReadCount(s)
			default:
				wire.NoteUnknownField(service, "tokensDetails", o.Key, s)
			}
		}
		is := func(name string) bool { return bytes.EqualFold(modality, []byte(name)) }
		switch {
		case tokens == 0 || len(modality) == 0 || is("text") || is("modality_unspecified"):
		case is("audio"):
			media.Audio += tokens
		case is("image") || is("document"): // a document's pages are billed as images
			media.Image += tokens
		case is("video"):
			media.Video += tokens
		default:
			service.NoteUnknown("modality " + string(modality))
		}
	}
}

func (u *usage) tokens(g *grounding, service *spend.Service) spend.Usage {
	output := u.candidates + u.thoughts
	if u.total == u.prompt+u.tools+u.candidates && u.candidates >= u.thoughts {
		output = u.candidates // the total shows that the candidates already include the thoughts
	}
	tokens := spend.Usage{Input: max(u.prompt-u.cached, 0) + u.tools, CacheRead: u.cached, Output: output}
	sent := u.promptMedia
	if u.tools > 0 && g.onlyGrounding(service) {
		tokens.Set(spend.RetrievedInput, u.tools)
	} else {
		sent = sent.Plus(u.toolMedia)
	}
	wire.SetMedia(&tokens, sent, u.cachedMedia, u.outputMedia)
	return tokens
}
