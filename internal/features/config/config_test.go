package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

func homeWith(t *testing.T, text string) Home {
	h := Home{t.TempDir(), t.TempDir()}
	if err := os.WriteFile(h.ConfigPath(), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return h
}

func TestEditsKeepComments(t *testing.T) {
	h := homeWith(t, "\ufeff# mine\r\n[[price]]\r\nmodel = 'a'\r\ninput = 1 # deal\r\n[[price]]\r\nmodel = 'b'\r\ninput = 0.1")
	err := errors.Join(
		h.SetPrice(price.UserPrice{Model: "A", Input: new(spend.Cent), Output: new(spend.Dollar)}),
		h.UnsetPrice("b"), h.SetDiscount(price.Discount{Provider: "aws", Percent: price.OnePercent}))
	got, _ := os.ReadFile(h.ConfigPath())
	want := "# mine\n[[price]]\nmodel = 'a'\ninput = 0.01 # deal\noutput = 1\n\n[[discount]]\nprovider = 'aws'\npercent = 1\n"
	if err != nil || string(got) != strings.ReplaceAll(want, "\n", "\r\n") {
		t.Errorf("%q, %v", got, err)
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for _, line := range []string{"inptu = 1", "input = -1", "input = nan", "input = 1,5", "since = 'soon'", "Model = 'b'", "[[Price]]"} {
		if _, err := Load(homeWith(t, "[[price]]\nmodel = 'a'\n"+line)); err == nil || !strings.Contains(err.Error(), "gasto.toml:3:") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestLoadedCatalogueKeepsBuiltInModels(t *testing.T) {
	h := homeWith(t, "")
	path := filepath.Join(t.TempDir(), "data.json")
	data := `[{"id":"anthropic","model_match":{"contains":"claude"},"models":[{"id":"claude-opus-5","prices":{"input_mtok":7}}]}]`
	if err := errors.Join(os.WriteFile(path, []byte(data), 0o600), h.LoadCatalogue(path)); err != nil {
		t.Fatal(err)
	}
	book, err := h.Book()
	if err != nil {
		t.Fatal(err)
	}
	for model, want := range map[string]spend.Money{"claude-opus-5": 7, "claude-opus-5-5": 4} {
		if got := book.Quote("", model, 0).Rates.Input; got != want*spend.Dollar {
			t.Errorf("%s: %s", model, got)
		}
	}
}
