package report_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/fault"
)

func FuzzFilter(f *testing.F) {
	f.Add("7d", "today", "project=shop")
	f.Add("2026-12", "2026-12-01T09:30", "day=2026-12-01")
	now := time.Date(2026, 12, 1, 10, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, since, until, where string) {
		q, err := report.Filter{Since: since, Until: until, Where: []string{where}}.Query("default", now)
		if err != nil && !errors.Is(err, fault.ErrInvalid) || err == nil && q.Since >= q.Until {
			t.Fatalf("%+v, %v", q, err)
		}
	})
}

func FuzzRow(f *testing.F) {
	f.Add([]byte(`{"day":"2026-12-01","calls":"an attribute","calls":3,"cost_usd":0.12,"hidden_usd":null,"tokens":{"input":1}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var row, again report.Row
		if json.Unmarshal(text, &row) != nil {
			return
		}
		written, err := json.Marshal(row)
		if err = errors.Join(err, json.Unmarshal(written, &again)); err != nil || !reflect.DeepEqual(row, again) {
			t.Fatalf("%+v was read back as %+v: %v", row, again, err)
		}
	})
}
