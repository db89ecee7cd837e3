package config

import (
	"fmt"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"
)

// errorUnder gives an error the line of a key in the table at a path, or else
// that of the table, however the file spells the two.
func (d *document) errorUnder(table []string, key string, err error) error {
	wanted := append(slices.Clip(table), key)
	var parser unstable.Parser
	var within []string
	line, matched := 1, 0
	for parser.Reset(d.text); parser.NextExpression(); {
		node := parser.Expression()
		var path []string
		if node.Kind == unstable.KeyValue {
			path = slices.Clone(within)
		}
		for parts := node.Key(); parts.Next(); {
			path = append(path, string(parts.Node().Data))
			if n := len(path); n > matched && n <= len(wanted) && slices.Equal(path, wanted[:n]) {
				line = parser.Shape(parts.Node().Raw).Start.Line
				matched = n
			}
		}
		if node.Kind != unstable.KeyValue {
			within = path
		}
	}
	return fmt.Errorf("%s:%d: %w", d.path, line, err)
}
