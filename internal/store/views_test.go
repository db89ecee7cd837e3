package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gasto-dev/gasto/internal/spend"
)

// randomLabels returns labels that are made of the pieces which a view has to decode. Some are empty.
func randomLabels(random *rand.Rand) (labels spend.Labels) {
	pieces := []string{`\`, `"`, "u001f", "%", "22", "5C", "+", " ", "&", "=", ",", "é", "日", "🎉"}
	value := func() (text string) {
		for range random.IntN(4) {
			text += pieces[random.IntN(len(pieces))] + string(rune(' ' + random.IntN(0x60)))[:random.IntN(2)]
		}
		return text
	}
	for d := range labels {
		if spend.Dim(d) != spend.Attributes {
			labels.Set(spend.Dim(d).String(), value())
		}
	}
	for _, name := range []string{"key", "team", `"a" & ñ\`}[:random.IntN(4)] {
		labels.Set(name, value())
	}
	return labels
}

// A new dimension or source fails this test until a migration adds it to the views.
func TestTheViewSpendDecodesEveryLabelAndSource(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	succeed(t, openAt(t, filepath.Join(t.TempDir(), "gasto.db")).Write(t.Context(), func(tx *Tx) error {
		for id := int64(1); id < 128; id++ {
			own := randomLabels(random)
			run := &Run{RowID: id, Run: spend.Run{RunKey: spend.RunKey{ID: fmt.Sprint(id)}, Labels: randomLabels(random)}}
			ids, err := tx.LabelSets().IDs([]spend.Labels{own})
			succeed(t, err)
			rollup := Rollup{RollupKey{RunRowID: id, LabelsID: ids[0], Sources: spend.Source(id)}, spend.Totals{Calls: 1}}
			succeed(t, cmp.Or(tx.Runs().Insert(run), tx.Rollups().Add("", []Rollup{rollup})))
			column := func(name string) (value string) {
				succeed(t, tx.get("SELECT "+name+" FROM spend WHERE run_row = ?", []any{id}, &value))
				return value
			}

			want := map[string]string{"source": rollup.Sources.String(), "key": own.Get("key")}
			for d, value := range own.Or(run.Labels) {
				want[strings.Replace(spend.Dim(d).String(), "user", "user_name", 1)] = value
			}
			delete(want, spend.Attributes.String())
			for name, value := range want {
				if got := column(name); got != value {
					t.Errorf("%s is %q, want %q", name, got, value)
				}
			}

			wantLabels := map[string]string{}
			for _, labels := range []spend.Labels{run.Labels, own} {
				for name, values := range labels.Attributes() {
					if name != "key" && values[0] != "" {
						wantLabels[name] = values[0]
					}
				}
			}
			var got map[string]string
			succeed(t, json.Unmarshal([]byte(column("labels")), &got))
			if !maps.Equal(got, wantLabels) {
				t.Errorf("labels is %q, want %q", got, wantLabels)
			}
		}
		return nil
	}))
}

func TestARunNamedAfterAFileThatIsNotUTF8DoesNotFailTheViews(t *testing.T) {
	names := []string{
		"plain", "é\u07ff\u0800日\ud7ff\ue000🎉\U00040000\U0010ffff",
		"caf\xe9", "\x80", "\xc0\xaf", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80",
	}
	succeed(t, openAt(t, filepath.Join(t.TempDir(), "gasto.db")).Write(t.Context(), func(tx *Tx) error {
		for i, name := range names {
			id := int64(i + 1)
			succeed(t, tx.Runs().Insert(&Run{RowID: id, ParentRowID: id, Run: spend.Run{RunKey: spend.RunKey{ID: name}}}))
			var run, parent string
			succeed(t, tx.get("SELECT run, parent FROM run_spend WHERE run_row = ?", []any{id}, &run, &parent))
			if run == "" || parent != run || utf8.ValidString(name) && run != name {
				t.Errorf("%q is %q, and as a parent %q", name, run, parent)
			}
		}
		return nil
	}))
}
