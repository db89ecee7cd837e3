package gateway

import (
	"cmp"
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/formats/wire/bedrock"
	"github.com/gasto-dev/gasto/internal/spend"
)

// model returns the model behind the id that a request names.
func (x *exchange) model(id string) string {
	if named := x.provider.Models[id]; named != "" {
		return spend.Name(named)
	}
	return cmp.Or(x.deployed(id), spend.Name(id))
}

// servedModel returns the model under which to book the answer to a request for
// an id. The id is empty where a batch's result does not show which was asked for.
func (x *exchange) servedModel(id string, result *wire.Result) string {
	held := x.model(id)
	switch {
	case x.provider.Models[id] != "" || result.Model == "":
		return held
	case x.provider.Format == config.Bedrock && x.provider.format != bedrock.Format:
		return cmp.Or(held, result.Model) // only the id has the region, on which the price depends
	case x.provider.azure && result.Model != id:
		x.learn(id, result.Model)
		return result.Model
	case x.provider.azure && result.Quality == spend.Final && x.deployed(id) == "":
		// Its answers show no other model, so its name is all that there is to price.
		x.learn(id, id)
	}
	// A name for what was served that has no price must not hide the one that was held.
	if served := x.model(result.Model); held == "" || served != held && x.priced(served) {
		return served
	}
	return held
}

func (x *exchange) priced(model string) bool {
	return x.features.Meter.Book().Quote(x.provider.label, model, spend.InstantOf(time.Now())).Basis != spend.Unpriced
}

// answerWillShowModel reports whether a request is for a deployment that has no
// price until it has answered. Images and audio come with no model's name.
func (x *exchange) answerWillShowModel(request *wire.Request) bool {
	id, endpoint := request.Model, request.Endpoint
	return x.provider.azure && endpoint != wire.Images && endpoint != wire.Speech && endpoint != wire.Transcription &&
		x.provider.Models[id] == "" && x.deployed(id) == "" && !x.priced(id)
}

// deployment names one among those of all Azure's resources.
func (x *exchange) deployment(id string) string { return x.provider.address.Host + " " + id }

// deployed returns the model that last answered for a deployment, or "".
func (x *exchange) deployed(id string) string {
	if !x.provider.azure || id == "" {
		return ""
	}
	if model, known := x.provider.deployments.Load(id); known {
		return model.(string)
	}
	// If the database fails, so does the call's hold.
	model, _ := x.features.Objects.DeployedModel(context.Background(), x.deployment(id))
	if model != "" {
		x.provider.deployments.LoadOrStore(id, model)
	}
	return model
}

func (x *exchange) learn(id, model string) {
	if id == "" || x.deployed(id) == model {
		return
	}
	x.provider.deployments.Store(id, model)
	if err := x.features.Objects.SaveDeployedModel(context.Background(), x.deployment(id), model); err != nil {
		x.log.Warn("a deployment's model could not be written down", "provider", x.provider.Name, "error", err)
	}
}

// readRequest reads the body of a metered route. The unit in which sound is billed
// depends on the model, so such a body is read as one for the model behind its id.
func (x *exchange) readRequest(route wire.Route, body []byte) (wire.Request, error) {
	request, err := x.provider.format.Request(route, x.r.Header, body)
	id := request.Model
	if err != nil || route.Endpoint != wire.Speech && route.Endpoint != wire.Transcription || x.model(id) == id {
		return request, err
	}
	route.Model = x.model(id)
	request, err = x.provider.format.Request(route, x.r.Header, body)
	request.Model = id
	return request, err
}
