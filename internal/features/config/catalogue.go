package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

func (h Home) cataloguePath() string { return filepath.Join(h.DataDir, "catalogue.txt") }

// Book returns the prices in force. The user's own prices override the catalogue
// that the user loaded, and that overrides the built-in one.
func (h Home) Book() (*price.Book, error) {
	c, err := Load(h)
	if err != nil {
		return nil, err
	}
	catalogue, err := os.ReadFile(h.cataloguePath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	book, err := price.NewBook(catalogue, c.Overrides)
	if err != nil { // the catalogue is at fault, since Load checked the overrides
		return nil, fmt.Errorf("%s: %w; load it again, or run `gasto prices load --builtin`", h.cataloguePath(), err)
	}
	return book, nil
}

// LoadCatalogue checks a data.json or data_slim.json of genai-prices, and
// keeps a copy that is used from then on.
func (h Home) LoadCatalogue(path string) error {
	text, err := readText(path, price.MaxCatalogueBytes)
	if err != nil {
		return err
	}
	info := price.CatalogueInfo{Name: spend.CleanName(filepath.Base(path)), Loaded: true}
	if file, err := os.Stat(path); err == nil {
		info.Date = file.ModTime().UTC().Format(time.DateOnly)
	}
	packed, err := price.Pack(text, info)
	if err != nil {
		return fmt.Errorf("%s: %w; nothing was loaded. Give the data.json or data_slim.json of genai-prices", path, err)
	}
	return replaceFile(h.cataloguePath(), packed)
}

// RemoveCatalogue removes the loaded catalogue, so that only the built-in one is used.
func (h Home) RemoveCatalogue() error {
	if err := os.Remove(h.cataloguePath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
