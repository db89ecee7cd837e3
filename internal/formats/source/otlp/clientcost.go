package otlp

import (
	"sync"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// webSearchPurpose is Claude Code's word for the call that its search tool makes.
const webSearchPurpose = "web_search_tool"

// listPrices are those that the client counts with, whatever its user pays.
var listPrices = sync.OnceValues(func() (*price.Book, error) { return price.NewBook(nil, price.Overrides{}) })

// readClientCost finds the usage that shows only in Claude Code's cost of a
// call: its web searches, and in older versions the lifetime of its cache
// writes. As counts they are priced like any others, and are taken out of the
// client's running total.
func readClientCost(s *spend.Sighting, splitsWrites bool) {
	searches := s.Labels[spend.Purpose] == webSearchPurpose
	mayBeLong := !splitsWrites && s.Usage.CacheWrite5m > 0
	if s.ClientEstimate == nil || !searches && !mayBeLong {
		return
	}
	readings := []spend.Usage{s.Usage}
	if mayBeLong {
		long := s.Usage
		long.CacheWrite5m, long.CacheWrite1h = 0, long.CacheWrite5m
		readings = append(readings, long)
	}
	if searches {
		s.Usage.WebSearches = 1 // the least, should the client's prices be other ones
	}

	book, err := listPrices()
	if err != nil {
		return
	}
	rates, _ := book.Rates(s) // with none, no reading fits
	fee := rates.Cost(spend.Usage{WebSearches: 1})
	for _, usage := range readings {
		if searches && fee > 0 {
			usage.WebSearches = min(int64(max(*s.ClientEstimate-rates.Cost(usage)+fee/2, 0)/fee), spend.MaxCallCount)
		}
		const rounding = spend.Dollar / 1e6
		if gap := *s.ClientEstimate - rates.Cost(usage); -rounding <= gap && gap <= rounding {
			s.Usage = usage
			return
		}
	}
}
