// Command generate writes catalogue.txt from the pinned release of genai-prices.
// It needs Node, and npm unless GENAI_PRICES_DIR names the installed package.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gasto-dev/gasto/internal/rules/price"
)

var release = price.CatalogueInfo{
	Name:    "@pydantic/genai-prices",
	Version: "0.1.13",
	Date:    "2026-10-15",
	Credit:  "Copyright (c) Pydantic Services Inc., MIT licence",
}

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	directory := os.Getenv("GENAI_PRICES_DIR")
	if directory == "" {
		scratch, err := os.MkdirTemp("", "genai-prices")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(scratch) }()
		pinned := release.Name + "@" + release.Version
		if _, err := run("npm", "install", "--ignore-scripts", "--prefix", scratch, pinned); err != nil {
			return err
		}
		directory = filepath.Join(scratch, "node_modules", release.Name)
	}
	upstream, err := run("node", filepath.Join("generate", "dump.mjs"), directory, release.Version)
	if err != nil {
		return err
	}
	packed, err := price.Pack(upstream, release)
	if err != nil {
		return err
	}
	return os.WriteFile("catalogue.txt", packed, 0o644)
}

func run(program string, args ...string) ([]byte, error) {
	command := exec.Command(program, args...)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", program, err)
	}
	return output, nil
}
