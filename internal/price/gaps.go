package price

import (
	_ "embed"
	"encoding/json"
	"sync"

	"github.com/gasto-dev/gasto/internal/spend"
)

//go:embed gaps.json
var gapsText string

// gapTable is what the catalogue lacks, whether built in or loaded. Its
// percentages are of the standard rates for tokens.
type gapTable struct {
	Fast   map[string]int64 `json:"fast_percent"` // by model
	USOnly int64            `json:"us_only_percent"`
	// Tiers holds, by provider, the factors that it states for all its models.
	// Where it states none, UsualTiers gives an estimate.
	Tiers      map[string]map[string]int64 `json:"tier_percent"`
	UsualTiers map[string]int64            `json:"usual_tier_percent"`
	// Contracts names, by provider, a tier whose price is agreed with each
	// customer, so that its factor is only an estimate.
	Contracts map[string]string `json:"contract_tiers"`
	// Images holds the price of one image of the default size and quality.
	Images map[string]spend.Money `json:"usd_per_image"`
	// OwnServers are the programs that run a model on its user's machine.
	OwnServers []string `json:"own_servers"`
	// Makers names the provider by the first word of a model.
	Makers map[string]string `json:"makers"`
}

var gaps = sync.OnceValue(func() (table *gapTable) {
	_ = json.Unmarshal([]byte(gapsText), &table) // embedded, and read by the tests
	return table
})

// fastPercent returns the price of fast mode, and whether it is stated for
// this very model. A later model of a family inherits it.
func (g *gapTable) fastPercent(bare string) (percent int64, stated bool) {
	if percent, ok := g.Fast[bare]; ok {
		return percent, true
	}
	percent = g.UsualTiers["fast"]
	wanted, newest := lineageOf(bare), lineage{}
	for model, p := range g.Fast {
		if l := lineageOf(model); l.leadsTo(wanted) && l.newerThan(newest) {
			percent, newest = p, l
		}
	}
	return percent, false
}
