package meter

import (
	"context"

	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// What a gateway knows of the things that lie at its providers.
type (
	// Object is a file, a batch or a conversation that a caller has made.
	Object = store.Object
	// BatchInput is what a batch's requests may use.
	BatchInput = store.BatchInput
)

// deploymentSetting begins the names of the settings that hold deployments' models.
const deploymentSetting = "deployment "

// Object returns what is known of a provider's object, or nil.
func (m *Meter) Object(ctx context.Context, provider, id string) (o *Object, err error) {
	err = m.db.Read(ctx, func(tx *store.Tx) (err error) {
		o, err = tx.Object(provider, id)
		return err
	})
	return o, err
}

// SaveObject notes who made an object.
func (m *Meter) SaveObject(ctx context.Context, o *Object) error {
	return m.db.Write(ctx, func(tx *store.Tx) error { return tx.SaveObject(o) })
}

// DeleteObject forgets an object.
func (m *Meter) DeleteObject(ctx context.Context, provider, id string) error {
	return m.db.Write(ctx, func(tx *store.Tx) error { return tx.DeleteObject(provider, id) })
}

// DeployedModel returns the model that last answered for a deployment, or "".
func (m *Meter) DeployedModel(ctx context.Context, deployment string) (model string, err error) {
	err = m.db.Read(ctx, func(tx *store.Tx) (err error) {
		model, err = tx.Setting(deploymentSetting + deployment)
		return err
	})
	return model, err
}

// SaveDeployedModel notes the model that has answered for a deployment.
func (m *Meter) SaveDeployedModel(ctx context.Context, deployment, model string) error {
	return m.db.Write(ctx, func(tx *store.Tx) error { return tx.SetSetting(deploymentSetting+deployment, model) })
}

// UnknownModelCost returns what to hold for a call whose model only its answer will show.
// At its worst that is the most expensive one on sale, so that a strict cap holds.
func UnknownModelCost(expected, worst spend.Usage) limit.Cost {
	highest := price.Rates{
		Input: 150 * spend.Dollar, Output: 600 * spend.Dollar, WebSearches: 25 * spend.Dollar, Image: spend.Dollar / 4,
	}
	worst = spend.Usage{Input: worst.Prompt(), Output: worst.Output, WebSearches: worst.WebSearches, Images: worst.Images}
	return limit.Cost{Expected: max(standInCost(expected)/10, 1), Worst: max(highest.Cost(worst), 1)}
}
