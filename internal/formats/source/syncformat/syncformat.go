// Package syncformat is the form in which one gasto hands what it has seen to
// another, in a push or in an export. It has counts, hashes and names, and no
// prices: the receiver merges, prices and derives hidden spend by itself.
package syncformat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// MaxBytes bounds a parcel, and MaxItems the lines of a push.
	MaxBytes = 16 << 20
	MaxItems = 4096
	// maxItemBytes is ample for a call whose shape is full.
	maxItemBytes = 2 << 20
	// bytesPerMark bounds the objects and commas too, which unpack to far more than a byte.
	bytesPerMark = 32
)

// Item is one of a sighting, a run or a snapshot.
type Item struct {
	Sighting *sighting `json:"sighting,omitzero"`
	Run      *run      `json:"run,omitzero"`
	Snapshot *snapshot `json:"snapshot,omitzero"`
}

// Items returns all that a batch holds. Hidden remainders are left out, since
// the receiver derives them from the snapshots. A cost that telemetry states is sent.
func Items(batch spend.Batch) (items []Item) {
	for i := range batch.Runs {
		items = append(items, Item{Run: packRun(&batch.Runs[i])})
	}
	for _, s := range batch.Sightings {
		derived := s.Kind == spend.Remainder && s.Source != spend.Telemetry || s.Kind == spend.Statement && s.ImportID == ""
		if !derived {
			items = append(items, Item{Sighting: packSighting(s)})
		}
	}
	for i := range batch.Snapshots {
		items = append(items, Item{Snapshot: packSnapshot(&batch.Snapshots[i])})
	}
	return items
}

// Lines returns a batch's items, as a line of JSON each.
func Lines(batch spend.Batch) (lines [][]byte, err error) {
	for _, item := range Items(batch) {
		line, err := json.Marshal(item)
		if err != nil {
			return nil, err
		}
		lines = append(lines, append(line, '\n'))
	}
	return lines, nil
}

// Unpack reads lines of items, and trusts nothing in them.
func Unpack(lines []byte) (batch spend.Batch, err error) {
	number := 0
	for line := range bytes.Lines(lines) {
		number++
		if number > MaxItems {
			return spend.Batch{}, fmt.Errorf("more than %d items; send them in parts", MaxItems)
		}
		var item Item
		if err = decode(line, maxItemBytes, &item); err == nil {
			err = item.addTo(&batch)
		}
		if err != nil {
			return spend.Batch{}, fmt.Errorf("line %d: %w", number, err)
		}
	}
	return batch, nil
}

// decode refuses what it does not know, which may be a count of a later gasto.
func decode(text []byte, mostBytes int, into any) error {
	if len(text) > mostBytes || bytes.Count(text, []byte("{"))+bytes.Count(text, []byte(",")) > mostBytes/bytesPerMark {
		return errors.New("larger than any that gasto writes")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("not as this version of gasto writes it (%.120s)", spend.Name(err.Error()))
	}
	if len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		return errors.New("more than one JSON value")
	}
	return nil
}

func (item Item) addTo(batch *spend.Batch) error {
	var c checker
	if item.Sighting != nil {
		batch.Sightings = append(batch.Sightings, c.sighting(item.Sighting))
	}
	if item.Run != nil {
		batch.Runs = append(batch.Runs, c.run(item.Run))
	}
	if item.Snapshot != nil {
		batch.Snapshots = append(batch.Snapshots, c.snapshot(item.Snapshot))
	}
	return c.err
}
