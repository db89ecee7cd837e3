package syncformat

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf16"

	"github.com/gasto-dev/gasto/internal/spend"
)

// DetailColumn is the column of an export from which its row is read back.
const DetailColumn = "gasto_detail"

// Origin is the gasto that wrote an export.
type Origin struct {
	// Identity names its database and workspace, and Prices is their fingerprint.
	Identity string `json:"from,omitzero"`
	Prices   string `json:"prices,omitzero"`
}

type detail struct {
	Items []Item `json:"items,omitempty"`
	Origin
	Cut bool `json:"cut,omitzero"`
}

// ErrCut comes with a run that was read, but whose hidden spend cannot be derived.
var ErrCut = errors.New("the hidden spend of a session that the export's filter cut through; export it whole")

// Detail returns the JSON of what stands behind a row. It is all ASCII, which
// outlasts any program's saving. cut marks a run as ErrCut says.
func Detail(batch spend.Batch, origin Origin, cut bool) ([]byte, error) {
	text, err := json.Marshal(detail{Items(batch), origin, cut})
	if !slices.ContainsFunc(text, func(b byte) bool { return b > unicode.MaxASCII }) {
		return text, err
	}
	ascii := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if r <= unicode.MaxASCII {
			ascii = append(ascii, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	return ascii, err
}

// ReadDetail reads what Detail wrote, and trusts nothing in it.
func ReadDetail(text []byte) (batch spend.Batch, origin Origin, err error) {
	var d detail
	err = decode(text, MaxBytes, &d)
	for i := 0; i < len(d.Items) && err == nil; i++ {
		err = d.Items[i].addTo(&batch)
	}
	if err != nil {
		return spend.Batch{}, origin, fmt.Errorf("%s: %w", DetailColumn, err)
	}
	if d.Cut {
		err = ErrCut
	}
	return batch, Origin{spend.Name(d.Identity), spend.Name(d.Prices)}, err
}
