package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/gasto-dev/gasto/internal/features/webhook"
	"github.com/gasto-dev/gasto/internal/spend"
)

const webhookKey = "webhook"

// Alerts has the settings for alerts.
type Alerts struct {
	// MinAmount is the smallest amount that raises an alert, or nil for the default.
	MinAmount *spend.Money
	Webhooks  []Webhook
}

// alertsSection is [alerts].
type alertsSection struct {
	Least any `toml:"min_usd"`
}

// Webhook is one [[webhook]].
type Webhook struct {
	URL       string `toml:"url"`
	URLEnv    string `toml:"url_env"`
	Format    string `toml:"format"`
	Workspace string `toml:"workspace"`
}

// Hook returns the webhook. Its variable is read only here, so that a command
// that sends nothing does not need the variable.
func (w Webhook) Hook() (webhook.Hook, error) {
	address := strings.TrimSpace(cmp.Or(w.URL, os.Getenv(w.URLEnv)))
	if address == "" {
		err := fmt.Errorf("the variable %s holds no webhook's address; set it where gasto runs", w.URLEnv)
		return webhook.Hook{}, err
	}
	return webhook.New(cmp.Or(w.Workspace, spend.DefaultWorkspace), address, w.format())
}

func (w Webhook) format() webhook.Format { return webhook.Format(strings.ToLower(w.Format)) }

// check returns the first error, and the key that caused it.
func (w Webhook) check() (key string, err error) {
	format := w.format()
	switch {
	case (w.URL == "") == (w.URLEnv == ""):
		return "url", errors.New(`a webhook needs either url = "https://…" or url_env = "NAME"`)
	case strings.ContainsAny(w.URLEnv, ":/"):
		return "url_env", errors.New("url_env is the name of a variable; write an address under url")
	case format != "" && format != webhook.JSON && format != webhook.Slack:
		return "format", errors.New(`a webhook's format is "json" or "slack"`)
	case w.URL != "":
		_, err = w.Hook()
	}
	return "url", err
}

func (d *document) alerts(section alertsSection, webhooks []Webhook) (Alerts, error) {
	alerts := Alerts{Webhooks: webhooks}
	for i, w := range webhooks {
		if key, err := w.check(); err != nil {
			return alerts, d.errorAt(webhookKey, i, key, err)
		}
	}
	if section.Least != nil {
		least, err := spend.ParseMoney(decimalText(section.Least))
		if err != nil || least < 0 {
			return alerts, fmt.Errorf("%s: min_usd in [alerts] must be dollars, not below zero; "+
				"write it like min_usd = 5", d.path)
		}
		alerts.MinAmount = &least
	}
	return alerts, nil
}
