package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
)

// findingsMemory is what the findings over all time may take.
const findingsMemory = memory(512 << 20)

// scaleFindings measures `gasto why` with nothing cached, and then with only the runs' profiles cached.
func (s *session) scaleFindings(home string) error {
	for _, step := range []struct{ name, uncache string }{
		{"first findings", "DELETE FROM cached_results"},
		{"later findings", "DELETE FROM cached_results WHERE name NOT LIKE 'profiles/%'"},
	} {
		db, err := sql.Open("sqlite", filepath.Join(home, "gasto", "gasto.db"))
		if err != nil {
			return err
		}
		_, err = db.ExecContext(context.Background(), step.uncache)
		if err := errors.Join(err, db.Close()); err != nil {
			return err
		}
		why := s.gastoIn(home, "why", "--json")
		if err := why.run(); err != nil {
			return err
		}
		fmt.Printf("The %s took %s, and %s of CPU\n", step.name, why.time, why.cpu)
		atMost(s, "memory of the "+step.name, why.memory, findingsMemory, 1)
	}
	return nil
}
