// Package seeded makes the property tests that import it generate the same cases on
// every run. Pass -rapid.seed=0 to get new ones.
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
