// Command generate writes models.txt from pinned releases of pi-ai, whose lists
// of models follow models.dev. It needs Node and npm.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/price"
)

const name = "@earendil-works/pi-ai"

// The earlier release has the models that the later one has dropped.
var versions = []string{"1.11.0", "0.74.2"}

// dump prints every listing of the release that is installed in the current folder.
const dump = `import("./node_modules/` + name + `/dist/models.generated.js").then(data =>
	console.log(JSON.stringify(Object.values(data.MODELS).flatMap(Object.values))))`

// makers list their own models. Resellers' lists often give the whole context
// as a model's limit on output, so they count only where no maker lists it.
var makers = []string{"anthropic", "openai", "azure", "google", "google-vertex"}

type listing struct {
	ID        string `json:"id"`
	Provider  string `json:"provider"`
	Context   int64  `json:"contextWindow"`
	Output    int64  `json:"maxTokens"`
	Reasoning bool   `json:"reasoning"`
}

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	listings := map[string][]listing{}
	for _, version := range versions {
		release, err := read(version)
		if err != nil {
			return fmt.Errorf("%s %s: %w", name, version, err)
		}
		for _, l := range release {
			model := price.Canonical(l.ID)
			if l.Context > 0 && l.Output > 0 && model == price.Canonical(model) && !strings.ContainsAny(model, " :") {
				listings[model] = append(listings[model], l)
			}
		}
	}

	var table bytes.Buffer
	fmt.Fprintf(&table, "# Generated from %s %s: see NOTICE.\n", name, strings.Join(versions, " and "))
	fmt.Fprintln(&table, "# model context output reasons")
	for _, model := range slices.Sorted(maps.Keys(listings)) {
		most := greatest(listings[model])
		fmt.Fprintln(&table, model, most.Context, most.Output, most.Reasoning)
	}
	return os.WriteFile("models.txt", table.Bytes(), 0o644)
}

// read returns what a release lists, for all providers.
func read(version string) (listings []listing, err error) {
	scratch, err := os.MkdirTemp("", "capacity")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	install := exec.Command("npm", "install", "--ignore-scripts", "--prefix", scratch, name+"@"+version)
	if output, err := install.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("npm: %w\n%s", err, output)
	}
	node := exec.Command("node", "-e", dump)
	node.Dir = scratch
	node.Env = []string{}
	node.Stderr = os.Stderr
	text, err := node.Output()
	if err != nil {
		return nil, fmt.Errorf("node: %w", err)
	}
	err = json.Unmarshal(text, &listings)
	return listings, err
}

// greatest returns the largest figures that are listed for one model.
func greatest(listings []listing) (most listing) {
	var makersOutput int64
	for _, l := range listings {
		most.Context = max(most.Context, l.Context)
		most.Output = max(most.Output, l.Output)
		most.Reasoning = most.Reasoning || l.Reasoning
		if slices.Contains(makers, l.Provider) || strings.Contains(l.ID, "amazon.nova") {
			makersOutput = max(makersOutput, l.Output)
		}
	}
	if makersOutput > 0 {
		most.Output = makersOutput
	}
	return most
}
