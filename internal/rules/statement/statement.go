// Package statement holds the rules for a provider's own totals: which of
// several exports of one day hold, what they add to the calls that gasto saw,
// and why the two differ. Its days are those of UTC, as the providers' are.
package statement

import (
	"slices"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// Day is the period by which statements are compared with calls.
	Day = 24 * time.Hour
	// Purpose labels what a statement adds to the bill.
	Purpose = "statement"

	openRouter = "openrouter"
)

// Noon returns the time at which a day's top-ups are booked. It has the day's
// date in nearly every zone.
func Noon(day spend.Instant) spend.Instant { return day.Add(Day / 2) }

// RunOf returns the run that holds a provider's statements of one day.
func RunOf(provider string, day spend.Instant) spend.RunKey {
	return spend.RunKey{ID: "statement-" + provider + "-" + day.Time().Format(time.DateOnly)}
}

// Use is some calls' totals.
type Use struct {
	Calls int64       `json:"calls"`
	Cost  spend.Money `json:"cost_usd"`
	Usage spend.Usage `json:"usage"`
}

func (u Use) plus(more Use) Use {
	return Use{u.Calls + more.Calls, u.Cost + more.Cost, u.Usage.Plus(more.Usage)}
}

// Seen has what gasto metered of one provider on one day, by model.
type Seen map[string]Use

// Add counts more calls of a model, or takes some away.
func (seen Seen) Add(model string, t *spend.Totals) {
	seen.add(Model(model), Use{t.Calls, t.Cost, t.Usage})
}

// AddAll adds all that another has.
func (seen Seen) AddAll(other Seen) {
	for model, use := range other {
		seen.add(model, use)
	}
}

func (seen Seen) add(model string, more Use) {
	use := seen[model].plus(more)
	if use == (Use{}) {
		delete(seen, model)
	} else {
		seen[model] = use
	}
}

// Biller returns the provider on whose statement some calls would be. It is ""
// for a statement's own top-ups.
func Biller(book *price.Book, labels *spend.Labels, sources spend.Source) string {
	if sources == spend.Import && labels[spend.Purpose] == Purpose {
		return ""
	}
	provider, model := labels[spend.Provider], labels[spend.Model]
	// A client that calls OpenRouter logs only the model, with its maker before a slash.
	viaRouter := sources&spend.Gateway == 0 && sources != spend.Import && strings.Contains(model, "/") && !strings.HasPrefix(model, "arn:")
	if viaRouter || strings.HasPrefix(model, openRouter+"/") || strings.Contains(strings.ToLower(provider), openRouter) {
		return openRouter
	}
	if cloud := labels.Get(spend.CloudAttribute); cloud != "" {
		return cloud
	}
	// A client's log takes the maker for the provider, and outranks an imported record.
	switch attributes := labels[spend.Attributes]; {
	case strings.Contains(attributes, spend.RecorderAttribute+"="+spend.OpenRouterRecords):
		return openRouter
	case strings.Contains(attributes, spend.RecorderAttribute+"="+spend.BedrockRecords):
		return "aws"
	}
	if provider == "cursor" {
		return provider
	}
	if strings.Contains(model, "@") { // as only Vertex writes a version
		return "google"
	}
	return book.Seller(provider, model)
}

// Subscription is use that seats pay for, and that no statement therefore holds.
type Subscription struct {
	Since  spend.Instant `json:"since"`
	Until  spend.Instant `json:"until"`
	Covers filter.Filter `json:"covers"`
}

// Subscriptions are all that a workspace has declared.
type Subscriptions []Subscription

// Cover reports whether one of them pays for calls with these labels.
func (all Subscriptions) Cover(at spend.Instant, labels *spend.Labels) bool {
	return slices.ContainsFunc(all, func(s Subscription) bool {
		return s.Since <= at && at < s.Until && s.Covers.Matches(labels)
	})
}

// Model returns one spelling for a model, whether an API, a console or a
// reseller names it: "Claude Sonnet 4.6" and claude-4.6-sonnet are claude-sonnet-4-6.
func Model(name string) string {
	if rest, tuned := strings.CutPrefix(name, "ft:"); tuned { // a cost export names only the base model
		base, _, _ := strings.Cut(rest, ":")
		return "ft:" + price.Canonical(base)
	}
	name = price.Canonical(strings.Join(strings.Fields(name), "-"))
	if strings.Trim(name, "-") == "" {
		return ""
	}
	words := strings.Split(name, "-")
	if words[0] != "claude" {
		return name
	}
	var family string
	var version []string
	for _, word := range words[1:] {
		switch {
		case len(word) <= 2 && word != "" && strings.Trim(word, "0123456789") == "":
			version = append(version, word)
		case family == "":
			family = word
		}
	}
	switch {
	case family == "" || version == nil:
		return name
	case version[0] == "3": // the last to have its version first
		return "claude-" + strings.Join(version, "-") + "-" + family
	}
	return "claude-" + family + "-" + strings.Join(version, "-")
}
