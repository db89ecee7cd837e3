package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/formats/source/table"
)

// Undone says what an undo took back.
type Undone struct {
	Imports []meter.Import
	Rows    int64
}

const onlyTables = "logs, OTLP files and gasto's own exports cannot be taken back"

var errNothingToUndo = errors.New("no table was imported, so there is nothing to undo; " + onlyTables)

// Undo takes back the rows of the tables at some paths. With no paths, it takes
// back the tables of the last import command. The files need not exist any more.
func Undo(ctx context.Context, m *meter.Meter, paths []string, options Options, tables table.Options) (Undone, error) {
	im := &importer{meter: m, options: options, tables: tables}
	if err := im.listEarlier(ctx); err != nil {
		return Undone{}, err
	}
	if len(im.earlier) == 0 {
		return Undone{}, errNothingToUndo
	}

	chosen := map[meter.Import]bool{}
	if len(paths) == 0 {
		for _, old := range im.earlier {
			chosen[old] = old.Command == im.earlier[len(im.earlier)-1].Command
		}
	}
	for _, path := range paths {
		if err := im.chooseAt(ctx, path, chosen); err != nil {
			return Undone{}, err
		}
	}

	undone := slices.DeleteFunc(slices.Clone(im.earlier), func(old meter.Import) bool { return !chosen[old] })
	others := slices.DeleteFunc(im.earlier, func(old meter.Import) bool { return chosen[old] })
	withdrawal := m.NewWithdrawal(options.Workspace)
	if err := withdrawal.Undo(ctx, undone); err != nil {
		return Undone{}, err
	}
	return Undone{undone, withdrawal.Rows}, withdrawal.Finish(ctx, others)
}

// chooseAt marks the imports of a file, or of the files in a folder.
func (im *importer) chooseAt(ctx context.Context, path string, chosen map[meter.Import]bool) error {
	found, _ := find(im.options.clients(), Place{Path: path}) // the path need not exist
	files := []string{path}
	for _, file := range found {
		files = append(files, file.path)
	}

	known := false
	for _, file := range slices.Compact(files) {
		imports, err := im.importsOf(ctx, file)
		if err != nil {
			return err
		}
		for _, old := range imports {
			chosen[old] = true
			known = true
		}
	}
	if !known {
		return fmt.Errorf("no imported table is known at %s, and nothing was undone; %s", path, onlyTables)
	}
	return nil
}

// importsOf returns the import that came from a file. It looks for the latest
// with the same path and content, then with the same path, then with the same
// content. Last, it compares the rows with the imports of gasto 0.1.0, which
// stored neither path nor digest.
func (im *importer) importsOf(ctx context.Context, path string) (imports []meter.Import, err error) {
	open := func() (io.ReadCloser, error) { return openFile(path, func(int) error { return ctx.Err() }) }
	digest, _ := digestOf(open) // a file that is gone is known by its path
	for _, matches := range []func(meter.Import) bool{
		func(old meter.Import) bool { return old.PathHash == pathHash(path) && old.Digest == digest },
		func(old meter.Import) bool { return old.PathHash == pathHash(path) },
		func(old meter.Import) bool { return old.Digest == digest && digest != 0 },
	} {
		for _, old := range slices.Backward(im.earlier) {
			if matches(old) {
				return []meter.Import{old}, nil
			}
		}
	}

	withoutPath := slices.DeleteFunc(slices.Clone(im.earlier), func(old meter.Import) bool { return old.PathHash != 0 })
	if len(withoutPath) == 0 {
		return nil, nil
	}
	r, _ := im.openTable(path, open)
	if r == nil { // a file that is not a table gave no import
		return nil, nil
	}
	var similar []meter.Import
	for _, old := range withoutPath {
		succession, err := im.compare(ctx, old, r)
		if err != nil {
			return nil, err
		}
		if succession.Whole {
			imports = append(imports, old)
		} else if succession.Lookalike {
			similar = append(similar, old)
		}
	}
	if imports == nil && len(similar) == 1 { // the file has been corrected since
		return similar, nil
	}
	return imports, nil
}
