package doctor

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/features/senders"
	"github.com/gasto-dev/gasto/internal/features/setup"
	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/settings"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
)

// checkTelemetry follows a client's export from its settings to what a server has received.
func (e *examination) checkTelemetry(
	ctx context.Context, c *client.Client, export settings.Export,
) (senders.Check, error) {
	result := func(health senders.Health, summary, advice string) (senders.Check, error) {
		return telemetryCheck(c, health, summary, advice), nil
	}
	setupCommand := fmt.Sprintf("`gasto setup %s`", c.Setup.Command)
	setUpAgain := fmt.Sprintf("Run %s, and restart %s.", setupCommand, c.Title)
	key, err := setup.FindKey(ctx, e.Features.Auth, export.Key)
	if err != nil {
		return senders.Check{}, err
	}
	sender := e.local.Sender(c.ID)
	switch {
	case export.MetricsOnly:
		return result(senders.Broken, "exports only metrics, from which no call can be counted", setUpAgain)
	case export.Key != "" && !export.On:
		return result(senders.Broken, "has a key, but is switched off", setUpAgain)
	case export.Key != "" && export.OverriddenBy != "":
		return result(senders.Broken, export.OverriddenBy+" outranks its settings", "Unset it, and restart "+c.Title+".")
	case key != nil && key.Revoked != 0:
		return result(senders.Broken, fmt.Sprintf("its key, %s, was revoked", key.Name), setUpAgain)
	case key != nil && !access.Write.MetBy(key.Role):
		summary := fmt.Sprintf("its key, %s, is a %s's, which cannot send", key.Name, key.Role)
		return result(senders.Broken, summary, setUpAgain)
	case export.Key != "":
		return e.checkAtServer(ctx, c, export.Server, key)
	case !e.team.Sender(c.ID).First.IsZero(): // an administrator's settings send it to the team's server
		return e.checkAtServer(ctx, c, e.teamServer, nil)
	case export.On && e.localURL != "" && strings.TrimSuffix(export.URL, "/") == e.localURL:
		return result(senders.Broken, "sends to gasto without a key, and is refused", setUpAgain)
	case !sender.First.IsZero(): // it arrives through a collector, or from another shell or machine
		return e.checkSender(ctx, sender, sender.First)
	case export.On:
		destination := cmp.Or(settings.Origin(export.URL), "another collector")
		return result(senders.Off, "goes to "+destination+", and none of it has reached gasto",
			"Have that pass it on to gasto, or replace it with "+setupCommand+".")
	}
	return result(senders.Off, "not set up", "The logs miss some calls. "+setupCommand+" has them all reported.")
}

// checkAtServer asks the server that a client sends to, with the client's own
// key. localKey is nil unless this machine created that key.
func (e *examination) checkAtServer(
	ctx context.Context, c *client.Client, server settings.Server, localKey *access.Key,
) (senders.Check, error) {
	asking, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	checkup, err := e.Servers.Checkup(asking, server)
	if err != nil {
		advice := "Start `gasto serve` there. Calls are not sent again later."
		switch {
		case e.Servers.KeyRefused(err):
			advice = fmt.Sprintf("Run `gasto setup %s --key KEY` with a new agent key, and restart %s.",
				c.Setup.Command, c.Title)
		case localKey != nil && e.localURL != "" && e.localURL != server.URL:
			advice = fmt.Sprintf("The server is at %s now. Run `gasto setup %s`, and restart %s.",
				e.localURL, c.Setup.Command, c.Title)
		}
		summary := fmt.Sprintf("goes to %s, which %v", cmp.Or(settings.Origin(server.URL), "an address"), err)
		return telemetryCheck(c, senders.Broken, summary, advice), nil
	}
	setUpAt := e.now // only a local key shows since when calls should have arrived
	if localKey != nil {
		setUpAt = localKey.Created.Time()
	}
	sender := checkup.Sender(c.ID)
	check, err := e.checkSender(ctx, sender, setUpAt)
	if refused := checkup.Refused; refused != nil && refused.At.After(sender.LastEvent(time.Time{})) {
		check.Health = senders.Broken
		check.Summary = "its latest export was refused"
		check.Advice = "The server answered: " + refused.Reason
	}
	return check, err
}

// checkSender compares what a sender has sent with the calls in its logs since then.
func (e *examination) checkSender(ctx context.Context, s senders.Sender, setUpAt time.Time) (senders.Check, error) {
	missed, err := e.Features.Senders.MissedCalls(ctx, spend.DefaultWorkspace, s.Client, s.LastEvent(setUpAt), e.now)
	return s.Check(missed, e.now), err
}

func telemetryCheck(c *client.Client, health senders.Health, summary, advice string) senders.Check {
	return senders.Check{Client: c.ID, Source: "telemetry", Health: health, Summary: summary, Advice: advice}
}
