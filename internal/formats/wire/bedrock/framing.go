package bedrock

import (
	"net/http"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/wire"
)

// FramingOf returns the framing of a reply that is an event stream, or else nil.
func FramingOf(header http.Header) wire.Framing {
	if strings.Contains(header.Get("Content-Type"), "amazon.eventstream") {
		return &eventStream{}
	}
	return nil
}
