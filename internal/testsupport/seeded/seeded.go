// Package seeded makes the property tests that import it draw the same cases on
// every run. -rapid.seed=0 draws new ones.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // it declares the flag
)

func init() {
	if err := flag.Set("rapid.seed", "20270102"); err != nil {
		panic(err)
	}
}
