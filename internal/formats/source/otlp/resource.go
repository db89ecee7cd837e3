package otlp

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/gasto-dev/gasto/internal/spend"
)

// resource is the process that sent some records.
type resource struct {
	service, version string

	attributes pcommon.Map
	// dimensions caches the labels for each set of span metadata. It is filled
	// lazily, since most records are not calls.
	dimensions map[string]spend.Labels
}

func newResource(r pcommon.Resource) *resource {
	from := &resource{attributes: r.Attributes()}
	for key, value := range from.attributes.All() {
		switch key {
		case "service.name":
			from.service = safeName(value.Str())
		case "service.version":
			from.version = safeName(value.Str())
		}
	}
	return from
}
