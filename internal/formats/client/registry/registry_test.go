package registry_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/formats/client/registry"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/readertest"
)

// A client's package is named for its ID without dashes. It has sample files in
// testdata/home, and the runs and calls that they hold in testdata/bill.txt.
func TestEveryClientsReaders(t *testing.T) {
	for _, c := range registry.All {
		t.Run(c.ID, func(t *testing.T) {
			testdata := filepath.Join("..", strings.ReplaceAll(c.ID, "-", ""), "testdata")
			bill, err := os.ReadFile(filepath.Join(testdata, "bill.txt"))
			if err != nil {
				t.Fatal(err)
			}
			readertest.Run(t, c, readertest.Load(t, filepath.Join(testdata, "home")), string(bill))
		})
	}
}

func TestEveryClientIsDeclared(t *testing.T) {
	for _, c := range registry.All {
		if c.Title == "" || registry.Find(c.ID) != c {
			t.Errorf("%q needs a title, and an ID of its own", c.ID)
		}
		if !spend.IsCodingClient(c.ID) || spend.TraitsOf(c.ID) != c.Traits {
			t.Errorf("package spend does not have the traits of %q", c.ID)
		}
	}
	if spend.IsCodingClient("langchain") || spend.TraitsOf("langchain") != (spend.Traits{}) {
		t.Error("a program that is not in the registry counts as a coding agent")
	}
}
