package policy

import (
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Tier is a price class among a provider's models.
type Tier uint8

// The tiers, from the cheapest.
const (
	NoTier Tier = iota
	Economy
	Standard
	Premium
)

var tierNames = [...]string{"", "economy", "standard", "premium"}

func (t Tier) String() string { return tierNames[t] }

// TierNamed returns the tier of a name, or NoTier.
func TierNamed(name string) Tier { return Tier(max(slices.Index(tierNames[:], name), 0)) }

// Tiers has the model of each tier, or "" for a tier with no model.
type Tiers [Premium + 1]string

// Of returns a model's tier, or NoTier. It recognizes any of the model's names.
func (t Tiers) Of(model string) Tier {
	if i := slices.Index(t[:], model); i >= 0 {
		return Tier(i)
	}
	i := slices.IndexFunc(t[:], func(m string) bool { return m != "" && filter.SameModel(m, model) })
	return Tier(max(i, 0))
}

// Below returns the next tier down that has a model, or NoTier.
func (t Tiers) Below(tier Tier) Tier {
	for tier > Economy {
		tier--
		if t[tier] != "" {
			return tier
		}
	}
	return NoTier
}

// Top returns the model of the highest tier.
func (t Tiers) Top() string { return t[t.Below(Premium+1)] }

// ProviderLabel returns the provider label of calls to the provider with this name in gasto.toml.
func ProviderLabel(name string) string { return filter.ProviderLabel(name) }

// ProviderOf returns the name in gasto.toml of the provider that served a call.
func (s *Set) ProviderOf(labels *spend.Labels, book *price.Book) string {
	label := labels[spend.Provider]
	if label == "" {
		label = book.Provider(labels[spend.Model])
	}
	if s.Tiers[label] == (Tiers{}) {
		return filter.ProviderName(label)
	}
	return label
}
