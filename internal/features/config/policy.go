package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	policyKey   = "policy"
	maxAttempts = 10
)

// tiersSection is one [tiers.PROVIDER].
type tiersSection struct {
	Economy  string `toml:"economy"`
	Standard string `toml:"standard"`
	Premium  string `toml:"premium"`
}

// policySection is one [[policy]]. A nil number was not given.
type policySection struct {
	Provider string   `toml:"provider"`
	Agent    string   `toml:"agent"`
	Task     string   `toml:"task"`
	Project  string   `toml:"project"`
	Model    string   `toml:"model"`
	Where    []string `toml:"where"`

	Tier string `toml:"tier"`

	Retry         bool     `toml:"retry"`
	Fallback      bool     `toml:"fallback"`
	Attempts      *int     `toml:"attempts"`
	LatencyBudget Duration `toml:"latency_budget"`
	Penalty       *float64 `toml:"confidence_penalty"`

	Shadow    string   `toml:"shadow"`
	Sample    *float64 `toml:"shadow_sample"`
	Compare   string   `toml:"shadow_compare"`
	Fields    []string `toml:"shadow_fields"`
	Daily     any      `toml:"shadow_usd_per_day"`
	Agreement *float64 `toml:"shadow_agreement"`

	DropRepeatedSystem bool     `toml:"drop_repeated_system"`
	MaskAfter          *int     `toml:"mask_results_after"`
	KeepMessages       *int     `toml:"keep_messages"`
	Step               *int     `toml:"trim_step"`
	CompactJSON        bool     `toml:"compact_json"`
	StripFields        []string `toml:"strip_fields"`
}

// fault is what is wrong with the setting that has a key.
type fault struct {
	key string
	error
}

func faultIn(key, format string, args ...any) *fault { return &fault{key, fmt.Errorf(format, args...)} }

func given[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}
	return *value
}

// policies reads both kinds of section. known reports whether a name is a provider's.
func (d *document) policies(tiers map[string]tiersSection, sections []policySection, known func(string) bool) (set policy.Set, err error) {
	set.Tiers = map[string]policy.Tiers{}
	for _, name := range slices.Sorted(maps.Keys(tiers)) {
		t := tiers[name]
		set.Tiers[name] = policy.Tiers{policy.Economy: t.Economy, policy.Standard: t.Standard, policy.Premium: t.Premium}
		if f := cmp.Or(checkProvider(name, known), checkTiers(set.Tiers[name])); f != nil {
			return set, d.errorUnder([]string{"tiers", name}, f.key, f)
		}
	}
	for i := range sections {
		rule, f := sections[i].rule(set.Tiers)
		if rule.Provider != "" {
			f = cmp.Or(checkProvider(rule.Provider, known), f)
		}
		if f != nil {
			return set, d.errorAt(policyKey, i, f.key, f)
		}
		set.Rules = append(set.Rules, rule)
	}
	return set, nil
}

func among(providers []Provider) func(string) bool {
	return func(name string) bool {
		return slices.ContainsFunc(providers, func(p Provider) bool { return p.Name == name })
	}
}

func checkProvider(name string, known func(string) bool) *fault {
	if known(name) {
		return nil
	}
	return faultIn("provider", "no provider is named %.40q; use the NAME of a [providers.NAME], or add that section", name)
}

func checkTiers(tiers policy.Tiers) *fault {
	for i, model := range tiers {
		switch tier := policy.Tier(i); {
		case model == "":
		case model != spend.Name(model) || strings.ContainsAny(model, " \"%?#\\") || strings.Contains(model, ".."):
			return faultIn(tier.String(), "%.60q is not a model's id; write it as a request would", model)
		case tiers.Of(model) != tier:
			return faultIn(tier.String(), "%s is the %s tier already; give each tier a model of its own, or leave one out", model, tiers.Of(model))
		}
	}
	if tiers.Top() == "" {
		return &fault{error: errors.New(`these tiers name no model; add one like economy = "claude-haiku-4-5"`)}
	}
	return nil
}

func (s *policySection) rule(tiers map[string]policy.Tiers) (r policy.Rule, f *fault) {
	r.Scope = policy.Scope{Provider: s.Provider, Agent: spend.Name(s.Agent), Task: spend.Name(s.Task), Project: spend.Name(s.Project)}
	var faults [5]*fault
	r.Tier, faults[0] = s.tier("tier", s.Tier, tiers)
	r.Retry, faults[1] = s.retry(tiers)
	r.Shadow, faults[2] = s.shadow(r.Scope, tiers)
	r.Context, faults[3] = s.context()
	r.Where, faults[4] = s.where()
	f = cmp.Or(faults[:]...)
	if f == nil && r.Plan == (policy.Plan{}) {
		f = faultIn("", "this policy does nothing; give it a tier, retry, fallback, shadow, mask_results_after or keep_messages, or remove it")
	}
	return r, f
}

func (s *policySection) where() (filter.Filter, *fault) {
	conditions, key := s.Where, "where"
	if s.Model != "" {
		conditions = append(slices.Clip(conditions), "model="+s.Model)
	}
	if s.Where == nil {
		key = "model"
	}
	switch where, err := filterOf(conditions); {
	case len(conditions) == 0:
		return nil, nil
	case err != nil:
		return nil, &fault{key, err}
	case where.Doubts() != nil:
		return nil, faultIn(key, `a value is matched whole, with no lists or patterns; write each like where = ["model=gpt-5", "model=o3"]`)
	case where.Uses(filter.FromLogs...) || where.Uses(filter.FromPolicies...):
		return nil, faultIn(key, "a call has no skill, plugin, mcp_server, tier or policy yet when its policy is chosen; use labels such as agent, user or model")
	case s.Shadow != "":
		return nil, faultIn(key, "a shadow run is counted by provider, agent, task and project; choose its calls with those, and remove %s", key)
	default:
		return where, nil
	}
}

// some reports whether the tiers of any provider in the policy's scope pass a test.
func (s *policySection) some(tiers map[string]policy.Tiers, test func(policy.Tiers) bool) bool {
	for name, t := range tiers {
		if (s.Provider == "" || s.Provider == name) && test(t) {
			return true
		}
	}
	return false
}

func (s *policySection) tier(key, name string, tiers map[string]policy.Tiers) (policy.Tier, *fault) {
	switch tier := policy.TierNamed(name); {
	case name == "":
		return tier, nil
	case tier == policy.NoTier:
		return tier, faultIn(key, `%.40q is not a tier; use "economy", "standard" or "premium"`, name)
	case !s.some(tiers, func(t policy.Tiers) bool { return t[tier] != "" }):
		return tier, faultIn(key, `the %s tier has no model; add %[1]s = "MODEL" under [tiers.%s]`, name, cmp.Or(s.Provider, "PROVIDER"))
	default:
		return tier, nil
	}
}

// needless refuses the first of some settings that was given without what it tunes.
func needless(needs string, given map[string]bool) *fault {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if given[key] {
			return faultIn(key, "%s has no effect without %s; add that, or remove this", key, needs)
		}
	}
	return nil
}

func (s *policySection) retry(tiers map[string]policy.Tiers) (*policy.Retry, *fault) {
	if !s.Retry && !s.Fallback {
		return nil, needless("retry = true or fallback = true", map[string]bool{
			"attempts": s.Attempts != nil, "latency_budget": s.LatencyBudget.Duration != 0, "confidence_penalty": s.Penalty != nil,
		})
	}
	r := &policy.Retry{
		Attempts: given(s.Attempts, policy.DefaultAttempts), Budget: cmp.Or(s.LatencyBudget.Duration, policy.DefaultLatencyBudget),
		Fallback: s.Fallback, Penalty: given(s.Penalty, policy.DefaultPenalty),
	}
	switch {
	case r.Attempts < 1 || r.Attempts > maxAttempts:
		return nil, faultIn("attempts", "attempts counts the first one too, and must be from 1 to %d", maxAttempts)
	case !(r.Penalty >= 0 && r.Penalty <= 1):
		return nil, faultIn("confidence_penalty", "confidence_penalty must be from 0 to 1, like 0.15")
	case s.Fallback && !s.some(tiers, func(t policy.Tiers) bool { return t.Below(t.Of(t.Top())) != policy.NoTier }):
		return nil, faultIn("fallback", "there is no tier to fall back to; name two models or more under [tiers.%s], or use retry = true", cmp.Or(s.Provider, "PROVIDER"))
	}
	return r, nil
}

func (s *policySection) shadow(scope policy.Scope, tiers map[string]policy.Tiers) (*policy.Shadow, *fault) {
	if s.Shadow == "" {
		return nil, needless(`shadow = "economy"`, map[string]bool{
			"shadow_sample": s.Sample != nil, "shadow_compare": s.Compare != "", "shadow_fields": s.Fields != nil,
			"shadow_usd_per_day": s.Daily != nil, "shadow_agreement": s.Agreement != nil,
		})
	}
	shadow := &policy.Shadow{
		Scope: scope, Sample: given(s.Sample, policy.DefaultSample), Compare: policy.SameLabel, Fields: s.Fields,
		DailyBudget: policy.DefaultDailyBudget, Agreement: given(s.Agreement, policy.DefaultAgreement),
	}
	if s.Fields != nil {
		shadow.Compare = policy.SameFields
	}
	shadow.Compare = cmp.Or(policy.Comparison(s.Compare), shadow.Compare)
	var err error
	if s.Daily != nil {
		shadow.DailyBudget, err = spend.ParseMoney(decimalText(s.Daily))
	}
	var f *fault
	shadow.Tier, f = s.tier("shadow", s.Shadow, tiers)
	switch {
	case f != nil:
	case s.Shadow == s.Tier:
		f = faultIn("shadow", "these calls go to the %s tier already; remove tier until the shadow run has decided", s.Tier)
	case !(shadow.Sample > 0 && shadow.Sample <= 1):
		f = faultIn("shadow_sample", "shadow_sample is a share above 0 and up to 1; write 10%% as 0.1")
	case !(shadow.Agreement > 0 && shadow.Agreement < 1):
		f = faultIn("shadow_agreement", "shadow_agreement is a share between 0 and 1; write 95%% as 0.95")
	case err != nil || shadow.DailyBudget <= 0:
		f = faultIn("shadow_usd_per_day", "shadow_usd_per_day must be dollars above zero, like 2.50")
	case !slices.Contains([]policy.Comparison{policy.SameLabel, policy.SameFields, policy.SameTool}, shadow.Compare):
		f = faultIn("shadow_compare", `shadow_compare is "label", "fields" or "tool"`)
	case (shadow.Compare == policy.SameFields) != (len(s.Fields) > 0) || slices.ContainsFunc(s.Fields, notName):
		f = faultIn("shadow_fields", `shadow_compare = "fields" goes with a list like shadow_fields = ["intent", "order.id"]`)
	}
	return shadow, f
}

func notName(text string) bool { return text == "" || text != spend.Name(text) }

func (s *policySection) context() (*policy.Context, *fault) {
	c := &policy.Context{
		DropRepeatedSystem: s.DropRepeatedSystem, MaskAfter: given(s.MaskAfter, 0), KeepMessages: given(s.KeepMessages, 0),
		Step: given(s.Step, 0), CompactJSON: s.CompactJSON, StripFields: s.StripFields,
	}
	switch cuts := c.MaskAfter > 0 || c.KeepMessages > 0; {
	case given(s.MaskAfter, 1) < 1:
		return nil, faultIn("mask_results_after", "mask_results_after must be 1 or more, or the model would never see a result")
	case given(s.KeepMessages, 1) < 1:
		return nil, faultIn("keep_messages", "keep_messages must be 1 or more, or the model would see no question")
	case given(s.Step, 1) < 1:
		return nil, faultIn("trim_step", "trim_step must be 1 or more; leave it out, and gasto steps when that pays")
	case slices.ContainsFunc(s.StripFields, notName):
		return nil, faultIn("strip_fields", `strip_fields lists the names of fields, like ["debug", "etag"]`)
	case !cuts && s.Step != nil:
		return nil, needless("mask_results_after or keep_messages", map[string]bool{"trim_step": true})
	case !cuts && !c.DropRepeatedSystem && !c.CompactJSON && len(c.StripFields) == 0:
		return nil, nil
	}
	return c, nil
}
