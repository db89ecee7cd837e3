package web

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/spend"
)

//go:embed templates assets
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"asOf": phrase.AsOf, "brief": phrase.Brief, "commas": spend.Commas, "count": phrase.Count, "detail": phrase.Detail,
		"duration": phrase.Duration, "findingCost": phrase.FindingCost, "hidden": phrase.Hidden, "percent": phrase.Percent,
		"shortID": phrase.ShortID, "sumCost": phrase.SumCost, "cost": phrase.Cost, "verdict": phrase.Verdict, "trial": phrase.OfTrial,
		"listPrices": func() string { return phrase.ListPrices },
		"runCost":    runCost, "treeCost": phrase.TreeCost, "label": label, "spoken": spoken, "prose": prose, "share": share,
		"part":   func(part, whole spend.Money) place { return placeOf(part.USD(), whole.USD()) },
		"millis": func(n int64) string { return millis(time.Duration(n) * time.Millisecond) },
		"int64":  func(n int) int64 { return int64(n) },
		"on":     func(v *visit, item any) shown { return shown{v, item} },
	}).ParseFS(files, "templates/*.html"))
})

// shown is an item for a template that needs the visit too.
type shown struct {
	*visit
	Item any
}

// render answers with a page. Nothing is sent before all of it is drawn.
func (v *visit) render(status int, name, title string, page any) {
	v.Title = title
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, name+".html", page); err != nil {
		v.site.Log.Error("a page could not be drawn", "page", name, "error", err)
		http.Error(v.w, "gasto cannot draw this page; see the server's log", http.StatusInternalServerError)
		return
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = html.WriteTo(v.w) // a visitor who has left needs no page
}

func (v *visit) problem(status int, message string) {
	v.Fault = message
	v.render(status, "problem", http.StatusText(status), v)
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	http.ServeFileFS(w, r, files, "assets/"+r.PathValue("name"))
}

// label shows a dimension's value, which may be missing.
func label(value string) string { return cmp.Or(value, "(none)") }

// spoken turns a name such as waiting_approval into words.
func spoken(name any) string {
	return strings.NewReplacer("_", " ", "-", " ").Replace(fmt.Sprint(name))
}

// passage is a part of a sentence, which is code if it stood in backquotes.
type passage struct {
	Text string
	Code bool
}

func prose(text string) (passages []passage) {
	for i, part := range strings.Split(text, "`") {
		passages = append(passages, passage{part, i%2 == 1})
	}
	return passages
}

// share writes a part of a whole from 0 to 1, as phrase.Percent would.
func share(part float64) string {
	return phrase.Percent(spend.Money(part*float64(spend.Dollar)), spend.Dollar)
}

func runCost(r report.Run) string { return phrase.Cost(r.Cost, r.Estimated, r.Unpriced > 0) }

func millis(d time.Duration) string {
	if d < time.Second {
		return d.String()
	}
	return phrase.Duration(d)
}
