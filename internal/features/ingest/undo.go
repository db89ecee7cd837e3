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

// Undone is what an undo took back.
type Undone struct {
	Imports []meter.Import
	Rows    int64
}

var errNothingToUndo = errors.New("no table was imported, so there is nothing to undo; logs, OTLP files and gasto's own exports cannot be taken back")

// Undo takes back what the tables at some paths gave or, with no paths, those
// of the last import. The files need not exist any more.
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
	found := finder{entered: map[string]bool{}}
	found.find(Place{Path: path})
	files := []string{path}
	for _, file := range found.logs {
		files = append(files, file.path)
	}

	known := false
	for _, file := range slices.Compact(files) {
		imports, err := im.importsOf(ctx, file)
		if err != nil {
			return err
		}
		for _, old := range imports {
			chosen[old], known = true, true
		}
	}
	if !known {
		return fmt.Errorf("no imported table is known at %s, and nothing was undone; logs, OTLP files and gasto's own exports cannot be taken back", path)
	}
	return nil
}

// importsOf returns the import that a file gave: that of its path and content,
// or else the last of its path, or of its content, or one that gasto 0.1.0 made of its rows.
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

	unnamed := slices.DeleteFunc(slices.Clone(im.earlier), func(old meter.Import) bool { return old.PathHash != 0 })
	if len(unnamed) == 0 {
		return nil, nil
	}
	r, _ := im.openTable(path, open) // what is no table gave nothing
	var lookalikes []meter.Import
	for i := 0; i < len(unnamed) && r != nil && err == nil; i++ {
		var succession table.Succession
		succession, err = im.compare(ctx, unnamed[i], r)
		if succession.Whole {
			imports = append(imports, unnamed[i])
		} else if succession.Lookalike {
			lookalikes = append(lookalikes, unnamed[i])
		}
	}
	if imports == nil && len(lookalikes) == 1 { // the file has been mended since
		return lookalikes, err
	}
	return imports, err
}
