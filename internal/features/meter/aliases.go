package meter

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

func (l *ledger) answeredBy(a alias) string {
	model, known := l.answers[a]
	if !known {
		var err error
		model, err = l.tx.AnsweredBy(l.workspace, a.provider, a.name)
		l.note(err)
		l.answers[a] = model
	}
	return model
}

// expectedLabels returns those with which a request will be booked, if the model
// answers that last answered its name. Caps must admit it under these: a budget
// on that model would otherwise count the calls of an alias, and never stop them.
func (l *ledger) expectedLabels(request *spend.Labels) *spend.Labels {
	if !l.Policy.UsesModel() || request.Get(filter.RequestedModel) != "" {
		return request
	}
	a := aliasOf(request)
	model := l.answeredBy(a)
	if model == "" {
		return request
	}
	expected := *request
	filter.SetModel(&expected, model, a.name)
	return &expected
}

// noteAnswer remembers which model answered a request's name, for expectedLabels.
func (l *ledger) noteAnswer(request, call *spend.Labels) {
	a := aliasOf(request)
	var model string
	if call[spend.Model] != a.name {
		model = call[spend.Model]
	} else if !l.Policy.UsesModel() {
		return // so such a call costs no read
	}
	if l.answeredBy(a) != model {
		l.answers[a] = model
		l.note(l.tx.SetAnsweredBy(l.workspace, a.provider, a.name, model))
	}
}
