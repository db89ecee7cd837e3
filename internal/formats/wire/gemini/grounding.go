package gemini

import (
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// maxQueries bounds the hashes that one answer's decoder keeps.
const maxQueries = 4096

// grounding is what an answer shows of the tools that Google ran for it.
type grounding struct {
	// queries has a hash of each distinct query, as events and candidates repeat them.
	queries map[uint64]struct{}
	// counted is the number of queries, for replies that give only a count.
	counted   int64
	web, maps bool // at least one source came from the web, or from Maps
	// otherTools says that a tool ran whose results are billed as input.
	otherTools bool
}

// decode reads a candidate's groundingMetadata.
func (g *grounding) decode(s *jsonscan.Scanner, service *spend.Service) {
	for o := s.Object(); o.Next(); {
		switch string(o.Key) {
		case "webSearchQueries", "imageSearchQueries":
			g.decodeQueries(s, xxh3.Hash(o.Key))
		case "googleMapsWidgetContextToken":
			g.maps = wire.NonEmpty(s) || g.maps
		case "groundingChunks":
			for chunks := s.Array(); chunks.Next(); {
				g.decodeChunk(s, service)
			}
		}
	}
}

func (g *grounding) decodeQueries(s *jsonscan.Scanner, kind uint64) {
	for list := s.Array(); list.Next(); {
		query := wire.ReadString(s)
		if len(query) > 0 && len(g.queries) < maxQueries {
			if g.queries == nil {
				g.queries = map[uint64]struct{}{}
			}
			g.queries[xxh3.HashSeed(query, kind)] = struct{}{}
		}
	}
}

func (g *grounding) decodeChunk(s *jsonscan.Scanner, service *spend.Service) {
	for o := s.Object(); o.Next(); {
		if s.Peek() != jsonscan.Object {
			continue
		}
		switch string(o.Key) {
		case "web", "image":
			g.web = true
		case "maps":
			g.maps = true
		default:
			g.otherTools = true
			free := false
			for source := s.Object(); source.Find("fileSearchStore"); {
				free = true
			}
			if !free {
				service.NoteUnknown("tool " + string(o.Key))
			}
		}
	}
}

// decodeCounts reads an interaction's grounding_tool_count.
func (g *grounding) decodeCounts(s *jsonscan.Scanner, service *spend.Service) {
	for list := s.Array(); list.Next(); {
		var tool []byte
		var count int64
		for o := s.Object(); o.Next(); {
			switch string(o.Key) {
			case "type":
				tool = s.Escaped()
			case "count":
				count = wire.ReadCount(s)
			}
		}
		switch {
		case count == 0:
		case string(tool) == "google_search":
			g.web = true
			g.counted += count
		case string(tool) == "google_maps":
			g.maps = true
		default:
			g.otherTools = true
			service.NoteUnknown("tool " + string(tool))
		}
	}
}

func (g *grounding) searches() int64 {
	if g.maps && !g.web {
		return 0 // the queries went to Maps
	}
	return g.counted + int64(len(g.queries))
}

// fees returns the billable searches and uses of Maps.
func (g *grounding) fees(perPrompt bool) spend.Usage {
	fees := spend.Usage{WebSearches: g.searches()}
	if perPrompt {
		fees.WebSearches = min(fees.WebSearches, 1)
	}
	if g.maps {
		fees.Set(spend.MapsPrompts, 1)
	}
	return fees
}

// chargesPerPrompt reports whether a model charges one fee for a grounded prompt.
// Later models charge for each query.
func chargesPerPrompt(model string) bool {
	return strings.Contains(model, "gemini-1.") || strings.Contains(model, "gemini-2.")
}

// onlyGrounding reports whether all the tools' tokens came from Search or Maps,
// which makes them free. If other tools ran too, the reply does not say which tokens are whose.
func (g *grounding) onlyGrounding(service *spend.Service) bool {
	grounded := g.maps || g.searches() > 0
	if grounded && g.otherTools {
		service.NoteUnknown("share of search results in toolUsePromptTokenCount")
	}
	return grounded && !g.otherTools
}
