package api

import (
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/features/senders"
	"github.com/gasto-dev/gasto/internal/rules/alert"
	"github.com/gasto-dev/gasto/internal/rules/diagnose"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

const schemaPrefix = "#/components/schemas/"

// newSchemas returns a registry that knows the types which write their own JSON.
func newSchemas() huma.Registry {
	schemas := huma.NewMapRegistry(schemaPrefix, newSchemaNamer())
	schemas.RegisterTypeAlias(reflect.TypeFor[spend.Money](), reflect.TypeFor[float64]())
	schemas.RegisterTypeAlias(reflect.TypeFor[price.Percent](), reflect.TypeFor[float64]())
	schemas.RegisterTypeAlias(reflect.TypeFor[spend.Detail](), reflect.TypeFor[map[string]int64]())
	schemas.RegisterTypeAlias(reflect.TypeFor[price.UnitRates](), reflect.TypeFor[map[string]float64]())
	schemas.RegisterTypeAlias(reflect.TypeFor[report.Row](), reflect.TypeFor[row]())
	return schemas
}

// row describes report.Row.
type row struct{ report.Sum }

func (row) TransformSchema(_ huma.Registry, s *huma.Schema) *huma.Schema {
	s.Description = "Totals, with the value of each dimension under its name."
	s.AdditionalProperties = &huma.Schema{Type: huma.TypeString}
	return s
}

// publishedNames has the types whose schema has another name than the type. Clients
// are generated from those names, so a type that is renamed keeps its schema's here.
var publishedNames = map[reflect.Type]string{
	reflect.TypeFor[senders.RejectedExport](): "ReportRefusal",
	reflect.TypeFor[diagnose.CostChange]():    "Change",
	reflect.TypeFor[alert.FixPeriod]():        "Stretch",
}

// newSchemaNamer names schemas as huma does, and tells apart the types of
// different packages that share a name.
func newSchemaNamer() func(reflect.Type, string) string {
	owners := map[string]reflect.Type{}
	return func(t reflect.Type, hint string) string {
		name := huma.DefaultSchemaNamer(t, hint)
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if published, ok := publishedNames[t]; ok {
			return published
		}
		if t.Kind() != reflect.Struct {
			return name
		}
		if owner := owners[name]; owner != nil && owner != t {
			from := path.Base(t.PkgPath())
			return strings.ToUpper(from[:1]) + from[1:] + name
		}
		owners[name] = t
		return name
	}
}

// allowNull marks every pointer field without omitempty as nullable. huma does not do
// that for objects or for money.
func allowNull(schemas huma.Registry) {
	for name, schema := range schemas.Map() {
		for _, field := range reflect.VisibleFields(schemas.TypeFromRef(schemaPrefix + name)) {
			member, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			property := schema.Properties[member]
			switch {
			case property == nil || field.Type.Kind() != reflect.Pointer || options != "":
			case property.Ref == "":
				property.Nullable = true
			default:
				schema.Properties[member] = &huma.Schema{AnyOf: []*huma.Schema{property, {Type: "null"}}}
			}
		}
	}
}
