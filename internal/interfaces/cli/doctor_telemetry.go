package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/features/senders"
	"github.com/gasto-dev/gasto/internal/features/settings"
	"github.com/gasto-dev/gasto/internal/interfaces/remote"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
)

const askTimeout = 5 * time.Second

// telemetry follows a client's export from its settings to the server's notes.
func (e *examination) telemetry(ctx context.Context, client settings.Client, export settings.Export) (senders.Check, error) {
	verdict := func(health senders.Health, summary, advice string) (senders.Check, error) {
		return senders.Check{Client: client.ID, Source: "telemetry", Health: health, Summary: summary, Advice: advice}, nil
	}
	setup := fmt.Sprintf("`gasto setup %s`", client.Name)
	again := fmt.Sprintf("Run %s, and restart %s.", setup, client.Title)
	key, err := e.localKey(ctx, export.Key)
	if err != nil {
		return senders.Check{}, err
	}
	switch sender := e.arrivals.Sender(client.ID); {
	case export.MetricsOnly:
		return verdict(senders.Broken, "exports only metrics, from which no call can be counted", again)
	case export.Key != "" && !export.On:
		return verdict(senders.Broken, "has a key, but is switched off", again)
	case export.Key != "" && export.Outranked != "":
		return verdict(senders.Broken, export.Outranked+" outranks its settings", "Unset it, and restart "+client.Title+".")
	case key != nil && key.Revoked != 0:
		return verdict(senders.Broken, fmt.Sprintf("its key, %s, was revoked", key.Name), again)
	case key != nil && !access.Write.MetBy(key.Role):
		return verdict(senders.Broken, fmt.Sprintf("its key, %s, is a %s's, which cannot send", key.Name, key.Role), again)
	case export.Key != "":
		return e.keyedTelemetry(ctx, client, export.Server, key)
	case !e.theirs.Sender(client.ID).First.IsZero(): // by settings that an admin manages
		return e.keyedTelemetry(ctx, client, e.team, nil)
	case export.On && strings.TrimSuffix(export.URL, "/") == e.running && e.running != "":
		return verdict(senders.Broken, "sends to gasto without a key, and is refused", again)
	case !sender.First.IsZero(): // by way of a collector, another shell or another machine
		return e.judge(ctx, sender, sender.First)
	case export.On:
		return verdict(senders.Off, "goes to "+cmp.Or(settings.Origin(export.URL), "another collector")+", and none of it has reached gasto",
			"Have that pass it on to gasto, or replace it with "+setup+".")
	}
	return verdict(senders.Off, "not set up", "The logs miss some calls. "+setup+" has them all reported.")
}

// keyedTelemetry asks the server that a client sends to, with the client's own
// key. That key is nil unless this machine made it.
func (e *examination) keyedTelemetry(ctx context.Context, client settings.Client, to settings.Server, key *access.Key) (senders.Check, error) {
	var checkup senders.Checkup
	if err := askServer(ctx, to, "/api/v1/doctor", &checkup); err != nil {
		advice := "Start `gasto serve` there. Calls are not sent again later."
		switch {
		case errors.Is(err, remote.ErrKeyRefused):
			advice = fmt.Sprintf("Run `gasto setup %s --key KEY` with a new agent key, and restart %s.", client.Name, client.Title)
		case key != nil && e.running != "" && e.running != to.URL:
			advice = fmt.Sprintf("The server is at %s now. Run `gasto setup %s`, and restart %s.", e.running, client.Name, client.Title)
		}
		return senders.Check{
			Client: client.ID, Source: "telemetry", Health: senders.Broken, Advice: advice,
			Summary: fmt.Sprintf("goes to %s, which %v", cmp.Or(settings.Origin(to.URL), "an address"), err),
		}, nil
	}
	setUp := e.now // unless the key says, it is not known since when calls should have come
	if key != nil {
		setUp = key.Created.Time()
	}
	sender := checkup.Sender(client.ID)
	check, err := e.judge(ctx, sender, setUp)
	if refused := checkup.Refused; refused != nil && refused.At.After(sender.LastEvent(time.Time{})) {
		check.Health = senders.Broken
		check.Summary = "its latest export was refused"
		check.Advice = "The server answered: " + refused.Reason
	}
	return check, err
}

func (e *examination) judge(ctx context.Context, sender senders.Sender, setUp time.Time) (senders.Check, error) {
	missed, err := e.Senders.LoggedSince(ctx, spend.DefaultWorkspace, sender.Client, sender.LastEvent(setUp), e.now)
	return sender.Check(missed, e.now), err
}

// askServer is a Get that does not keep the doctor waiting.
func askServer(ctx context.Context, to settings.Server, path string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return remote.Client{Server: to}.Get(ctx, path, into)
}
