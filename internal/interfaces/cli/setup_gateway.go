package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/launch"
	"github.com/gasto-dev/gasto/internal/features/settings"
)

// gatewayPlan is how a client's calls are to pass through the server.
type gatewayPlan struct {
	// path is the client's base URL, below the server's address.
	path string
	// section is the provider that gasto.toml lacks, if it lacks one.
	section *config.Provider
	// displaces names an upstream that the calls would no longer go to.
	displaces []string
}

func (s *setup) gatewayChange(file *settings.File) settings.Change {
	change := s.client.Gateway(file, os.Getenv, settings.Server{URL: s.server.URL + "/" + s.gateway.path, Key: s.server.Key})
	change.Displaces = s.gateway.displaces
	return change
}

// chooseGateway finds or plans the provider that stands for a client's present
// upstream, if the gateway is wanted. It returns what the user should know.
func (a *app) chooseGateway(ctx context.Context, s *setup) (notes []string, err error) {
	wanted := s.extras[settings.GatewayChange]
	file, err := settings.Read(s.client.Routing().Path)
	if err != nil {
		return nil, err
	}
	// Calls that go through the server already must follow its key and its address.
	now := s.client.Route(file, os.Getenv)
	asked := *wanted
	*wanted = asked || goesThroughServer(now, file)
	if !*wanted {
		return nil, nil
	}
	notes, err = bypasses(s.client)
	if err != nil && asked {
		return nil, fmt.Errorf("nothing was changed, since the calls would not go through the gateway: %w", err)
	} else if err != nil {
		notes = append(notes, fmt.Sprintf("Not capped: %v.", err))
	}
	notes = append(notes, fmt.Sprintf("%s will work only while the server runs. Its login stays as it is.", s.client.Title))
	below, there := strings.CutPrefix(now.URL, s.server.URL+"/")
	if !there && now.Key != "" { // it goes through a server that has moved
		below, there = strings.CutPrefix(now.URL, settings.Origin(now.URL)+"/")
	}
	if there {
		s.gateway.path = below
		return notes, nil
	}

	held, err := a.localKey(ctx, s.server.Key)
	if err != nil {
		return nil, err
	}
	if held == nil && s.server.Key != settings.KeyToCome {
		provider, path, _ := new(config.Config).Upstream(now.Format, "")
		s.gateway.path = provider.Name + path
		if now.URL != "" {
			s.gateway.displaces = []string{"the upstream " + settings.Origin(now.URL)}
		}
		return append(notes, fmt.Sprintf("That server's gasto.toml must have [providers.%s].", provider.Name)), nil
	}
	if err := s.planProvider(a.home, now); err != nil || s.gateway.section == nil {
		return notes, err
	}
	return append(notes, fmt.Sprintf("%s gets [providers.%s], which calls %s. Restart `gasto serve` if it is running.",
		a.home.ConfigPath(), s.gateway.section.Name, settings.Origin(s.gateway.section.URL))), nil
}

func goesThroughServer(now settings.Route, file *settings.File) bool {
	return now.Key != "" && file.HoldsKey()
}

// bypasses looks at a client as this shell would start it. It returns an error if
// none of its calls would follow its user settings, and a sentence for each that some would not.
func bypasses(client settings.Client) (notes []string, err error) {
	dir, _ := os.Getwd() // without one there is no project
	here := launch.Launch{Client: client.Name, Dir: dir, Env: os.Environ()}
	some, err := here.Bypasses(client)
	for _, reason := range some {
		notes = append(notes, fmt.Sprintf("Only `gasto exec` caps every call here: %s.", reason))
	}
	return notes, err
}

// gatewaySlips returns what keeps calls from a gateway that a client is set to use.
func gatewaySlips(client settings.Client) (slips []settings.Slip) {
	file, err := settings.Read(client.Routing().Path)
	if err != nil || !goesThroughServer(client.Route(file, os.Getenv), file) {
		return nil
	}
	notes, err := bypasses(client)
	if err != nil {
		notes = append(notes, fmt.Sprintf("%v.", err))
	}
	for _, note := range notes {
		slips = append(slips, settings.Slip{Summary: "calls go round the gateway", Advice: note})
	}
	return slips
}

func (s *setup) planProvider(home config.Home, now settings.Route) error {
	written, err := config.Load(home)
	if err != nil {
		return err
	}
	provider, path, listed := written.Upstream(now.Format, now.URL)
	if !listed {
		provider.URL = cmp.Or(provider.URL, config.OfficialURL(now.Format, ""))
		for n := 1; ; n++ { // another upstream may have the format's name
			if _, taken := written.Provider(provider.Name); !taken {
				break
			}
			provider.Name = strings.TrimSuffix(fmt.Sprint(s.client.Name, "-", n), "-1")
		}
		if _, err := provider.Complete(); err != nil {
			return fmt.Errorf("%s's base URL cannot be kept: %w", s.client.Title, err)
		}
		s.gateway.section = &provider
	}
	s.gateway.path = provider.Name + path
	return nil
}

// prepare makes what the changes need, once the user has agreed to any of them.
func (a *app) prepare(ctx context.Context, s *setup) error {
	if section := s.gateway.section; section != nil {
		if err := a.home.AddProvider(*section); err != nil {
			return err
		}
		s.gateway.section = nil
	}
	return a.makeSetupKey(ctx, s)
}

// proposeBeside goes on to a client's second file, where its calls' route has
// one of its own, and adds what became of that to the first's outcome.
func (a *app) proposeBeside(ctx context.Context, s *setup, first outcome, p proposal) (outcome, error) {
	declined := !first.Applied && !first.plan.Empty() && !s.dryRun
	p.client = s.client.Routing()
	if p.client.Path == s.client.Path || declined {
		return first, nil
	}
	second, err := a.propose(ctx, s.consent, p)
	first.Beside = &second
	first.Applied = first.Applied || second.Applied
	return first, err
}
