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

func (a *accounts) answeredBy(value alias) string {
	model, known := a.answers[value]
	if !known {
		var err error
		model, err = a.Tx.AnsweredBy(a.Workspace, value.provider, value.name)
		a.Note(err)
		a.answers[value] = model
	}
	return model
}

// expectedLabels returns those with which a request will be booked, if the model
// answers that last answered its name. Caps must admit it under these: a budget
// on that model would otherwise count the calls of an alias, and never stop them.
func (a *accounts) expectedLabels(request *spend.Labels) *spend.Labels {
	if !a.Policy.UsesModel() || request.Get(filter.RequestedModel) != "" {
		return request
	}
	value := aliasOf(request)
	model := a.answeredBy(value)
	if model == "" {
		return request
	}
	expected := *request
	filter.SetModel(&expected, model, value.name)
	return &expected
}

// noteAnswer remembers which model answered a request's name, for expectedLabels.
func (a *accounts) noteAnswer(request, call *spend.Labels) {
	value := aliasOf(request)
	var model string
	if call[spend.Model] != value.name {
		model = call[spend.Model]
	} else if !a.Policy.UsesModel() {
		return // so such value call costs no read
	}
	if a.answeredBy(value) != model {
		a.answers[value] = model
		a.Note(a.Tx.SetAnsweredBy(a.Workspace, value.provider, value.name, model))
	}
}
