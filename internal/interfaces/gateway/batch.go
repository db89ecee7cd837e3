package gateway

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// batchHeaders are those of the request that made a batch which are needed to ask about it.
var batchHeaders = [...]string{"Anthropic-Version", "Anthropic-Beta", "Anthropic-Workspace-Id", "Openai-Organization", "Openai-Project"}

// makeBatch holds a batch's worst case, and forwards the request that makes it.
func (x *exchange) makeBatch(route wire.Route, sent, plain []byte) error {
	format := x.provider.format.(wire.BatchFormat) // no other has such a route
	given, err := format.BatchInput(route, plain)
	if err != nil {
		return refusal{wire.BadRequest, "the batch cannot be read: " + err.Error()}
	}
	input, err := x.readBatch(route, given)
	switch {
	case err != nil:
		return err
	case input.Unmeterable != "" && !x.provider.AllowUnmetered:
		return x.unmeterable(input.Unmeterable)
	case input.Unmeterable != "" || len(input.Requests) == 0:
		return x.create(wire.Route{Kind: batches}, sent, nil)
	}

	admission, err := x.describe(&wire.Request{})
	if err != nil {
		return err
	}
	b := x.newBatch(route, input.Requests)
	if err := x.features.Ledger.Batches().HoldBatch(x.r.Context(), admission, b, given.Window); err != nil {
		return err
	}
	up, answer, err := x.askWhole(sent, readOnBilled)
	defer up.close()
	state := format.BatchState(route.Root, answer)
	declined := up.Response != nil && !succeeded(up) || up.Response == nil && (!up.sent.Load() || up.crossed)
	switch {
	case declined:
		err = cmp.Or(x.features.Ledger.Batches().BookBatch(context.Background(), b, nil), err)
	case err == nil && wire.PlainID(state.ID):
		x.provider.follower.remember(state.ID, x.r)
		err = cmp.Or(x.features.Ledger.Batches().NameBatch(context.Background(), b, state.ID, state.Path), x.grant(batches, state.ID, nil))
	}
	// A batch that may have been made, and has no id, is held until its time is up.
	if err != nil {
		return err
	}
	return x.answer(up, x.withResultsHere(answer, &state))
}

func (x *exchange) newBatch(route wire.Route, requests []spend.Requests) *ledger.Batch {
	b := &ledger.Batch{Provider: x.provider.Name, Requests: requests, Root: route.Root, Header: http.Header{}, Azure: x.provider.azure}
	for i := range requests {
		like := &requests[i]
		id := cmp.Or(like.Model, route.Model)
		like.Model, like.UnknownModel = x.model(id), like.Worst.Images == 0 && x.answerWillShowModel(&wire.Request{Model: id})
		if i == 0 {
			b.Asked = id
		} else if b.Asked != id {
			b.Asked = ""
		}
	}
	for _, name := range batchHeaders {
		if values := x.r.Header[name]; values != nil {
			b.Header[name] = values
		}
	}
	if version := x.r.URL.Query().Get("api-version"); version != "" {
		b.Query = url.Values{"api-version": {version}}.Encode()
	}
	return b
}
