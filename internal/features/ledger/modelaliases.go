package ledger

import (
	"cmp"

	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/spend"
)

// alias is a name in requests to a provider. It may stand for another model, or
// for one of a model's snapshots.
type alias struct{ provider, name string }

func aliasOf(labels *spend.Labels) alias {
	return alias{labels[spend.Provider], cmp.Or(labels.Get(filter.RequestedModel), labels[spend.Model])}
}

// answeredBy returns the model that last answered an alias, or "" if that was the name itself.
func (a *accounts) answeredBy(requested alias) string {
	model, known := a.answers[requested]
	if !known {
		var err error
		model, err = a.Tx.Settings().AnsweredBy(a.Workspace, requested.provider, requested.name)
		a.NoteError(err)
		a.answers[requested] = model
	}
	return model
}

// expectedLabels returns the labels with which a request will be booked, if the same
// model answers it as last time. Caps must admit it under these labels. Otherwise a
// budget on that model would count the calls of an alias, and never stop them.
func (a *accounts) expectedLabels(request *spend.Labels) *spend.Labels {
	if !a.Policy.UsesModel() || request.Get(filter.RequestedModel) != "" {
		return request
	}
	requested := aliasOf(request)
	model := a.answeredBy(requested)
	if model == "" {
		return request
	}
	expected := *request
	filter.SetModel(&expected, model, requested.name)
	return &expected
}

// noteAnswer remembers which model answered a request's name, for expectedLabels.
func (a *accounts) noteAnswer(request, call *spend.Labels) {
	requested := aliasOf(request)
	var model string
	if call[spend.Model] != requested.name {
		model = call[spend.Model]
	} else if !a.Policy.UsesModel() {
		return // so that such a call costs no read
	}
	if a.answeredBy(requested) != model {
		a.answers[requested] = model
		a.NoteError(a.Tx.Settings().SetAnsweredBy(a.Workspace, requested.provider, requested.name, model))
	}
}
