// Package capacity knows how many tokens each model can read and write in one call. The gateway uses that to work
// out a call's worst-case cost. [Of] looks a model up.
package capacity

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"

	"github.com/gasto-dev/gasto/internal/rules/price"
)

//go:generate go run ./generate

// table has a line for each model: its canonical name, its context, its output
// and whether it reasons. Lines that begin with # are comments.
//
//go:embed models.txt
var table string

// Model is the most tokens that a model reads and writes in one call.
type Model struct {
	ContextTokens, OutputTokens int64
	// Reasons says that the model may bill for reasoning tokens, which its answer does not show.
	Reasons bool
	// Known is false if the model is not listed, and the figures are assumed.
	Known bool
}

// unknown has the figures of today's largest models.
var unknown = Model{ContextTokens: 1_100_000, OutputTokens: 128_000, Reasons: true}

// Of returns the capacity of a model, under any spelling of its name.
func Of(name string) Model {
	// Most callers use the canonical name, so try the name as it is before parsing it.
	if model, listed := models()[name]; listed {
		return model
	}
	if model, listed := models()[price.Canonical(name)]; listed {
		return model
	}
	return unknown
}

var models = sync.OnceValue(func() map[string]Model {
	all := map[string]Model{}
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if fields[0] == "#" {
			continue
		}
		// A test checks that every line of the table can be read.
		context, _ := strconv.ParseInt(fields[1], 10, 64)
		output, _ := strconv.ParseInt(fields[2], 10, 64)
		all[fields[0]] = Model{ContextTokens: context, OutputTokens: output, Reasons: fields[3] == "true", Known: true}
	}
	return all
})
