package explain

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// longestCall is how long before its end a call's edit may be dated.
const longestCall = 24 * time.Hour

// Savings is what the policies have saved, against the same calls as they were asked for.
type Savings struct {
	Rows []SavingRow `json:"rows"`
	// Saving is that of all the rows, less Shadows.
	Saving  spend.Money `json:"saving_usd"`
	Shadows spend.Money `json:"shadow_usd"`
}

// SavingRow is one agent's calls to which the same was done. Those with no
// policy were not changed themselves, but lost their cache to one that was.
type SavingRow struct {
	Agent   string      `json:"agent"`
	Policy  string      `json:"policy"`
	Calls   int64       `json:"calls"`
	Without spend.Money `json:"without_usd"`
	Cost    spend.Money `json:"cost_usd"`
	Saving  spend.Money `json:"saving_usd"`
}

// Savings measures what the policies saved on the spend that the query selects.
func (e *Explainer) Savings(ctx context.Context, q report.Query) (*Savings, error) {
	savings := &Savings{Rows: []SavingRow{}}
	rows := map[[2]string]SavingRow{}
	err := e.db.Read(ctx, func(tx *store.Tx) error {
		edits, err := tx.Edits(q.Workspace, q.Since.Add(-longestCall), q.Until)
		if err != nil {
			return err
		}
		concerns := func(l *spend.Labels) bool { return l[spend.Policy] != "" || l[spend.Purpose] == spend.PurposeShadow }
		original := func(c *spend.Call) (o replay.Original) {
			for s := range c.Sightings {
				if edit, edited := edits[s.Key]; edited && s.Source == spend.Gateway {
					// The provider's count of what was sent corrects the estimate of what was not.
					o = replay.Original{Model: edit.AskedModel, Trimmed: c.Usage.Prompt() * max(edit.AskedSize-edit.SentSize, 0) / max(edit.SentSize, 1)}
				}
			}
			return o
		}
		return e.newExamination(tx, q).restore(concerns, original, func(c *spend.Call, labels *spend.Labels, without spend.Money) {
			if labels[spend.Purpose] == spend.PurposeShadow {
				savings.Shadows += c.Cost
			} else if labels[spend.Policy] != "" || without != c.Cost {
				key := [2]string{strings.Clone(labels[spend.Agent]), strings.Clone(labels[spend.Policy])}
				row := rows[key]
				rows[key] = SavingRow{key[0], key[1], row.Calls + 1, row.Without + without, row.Cost + c.Cost, row.Saving + without - c.Cost}
			}
		})
	})
	savings.Saving = -savings.Shadows
	for _, row := range rows {
		savings.Rows = append(savings.Rows, row)
		savings.Saving = savings.Saving + row.Saving
	}
	slices.SortFunc(savings.Rows, func(a, b SavingRow) int {
		return cmp.Or(cmp.Compare(b.Saving, a.Saving), cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Policy, b.Policy))
	})
	return savings, err
}

// restore visits the selected calls of each run that has labels of concern, with
// what each would have cost as its original.
func (x *examination) restore(concerns func(*spend.Labels) bool, original func(*spend.Call) replay.Original,
	visit func(c *spend.Call, labels *spend.Labels, cost spend.Money),
) error {
	patients, err := x.runsToDiagnoseWith(func(l *report.Line) bool { return concerns(l.Labels) })
	if err != nil {
		return err
	}
	var unpacker store.Unpacker
	var loaded replay.Run
	return x.eachPacked(patients, func(p *runToDiagnose, packed store.PackedCalls) error {
		calls, err := unpacker.Unpack(packed)
		if err != nil {
			return err
		}
		loaded.Load(x.book, calls, nil)
		originals := make([]replay.Original, len(calls))
		for i, c := range calls {
			originals[i] = original(c)
		}
		for i, cost := range loaded.Restore(originals) {
			if c := calls[i]; p.counts == nil || p.counts(c) {
				visit(c, new(c.Labels.Within(&p.run.Labels)), cost)
			}
		}
		return nil
	})
}

func hasPrice(book *price.Book, provider, model string) bool {
	return book.Quote(policy.ProviderLabel(provider), model, 0).Basis != spend.Unpriced
}
