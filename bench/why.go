package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

func init() {
	benchmarks["why"] = func(flags *flag.FlagSet) func(*session) error {
		logs := flags.String("logs", "", "a `folder` laid out as a home, with .claude and .codex in it; it is only read")
		small := flags.String("small", "", "such a `folder` with a tenth as much, to see how gasto scales")
		rounds := flags.Int("rounds", 9, "how many times to run each command")
		return func(s *session) error { return s.why(*logs, *small, *rounds) }
	}
}

// firstWhy returns `gasto why` on logs that are imported, but were never diagnosed.
func (s *session) firstWhy(logs string) (p *process, home string, err error) {
	if home, err = s.homeWith(logs); err != nil {
		return nil, "", err
	}
	data := filepath.Join(home, "gasto")
	imported := filepath.Join(home, "imported")
	if err := s.gastoIn(home, "report").run(); err != nil {
		return nil, "", err
	}
	p = s.gastoIn(home, "why", "--json")
	p.before = func() error {
		err := errors.Join(os.RemoveAll(data), os.CopyFS(data, os.DirFS(imported)))
		// Without this sync, gasto's first commit would wait for the copy to reach the disk.
		file, openErr := os.OpenFile(filepath.Join(data, "gasto.db"), os.O_WRONLY, 0)
		return errors.Join(err, openErr, file.Sync(), file.Close())
	}
	return p, home, os.Rename(data, imported)
}

func (s *session) why(logs, small string, rounds int) error {
	first, home, err := s.firstWhy(logs)
	if err != nil {
		return err
	}
	ccusage, err := s.ccusage(home)
	if err != nil {
		return err
	}
	later := s.gastoIn(home, "why", "--json")
	period := s.gastoIn(home, "why", "--json", "--since", "2020-01")
	if err := timeInTurn(rounds, ccusage, first, later, period); err != nil {
		return err
	}
	var answer struct{ Findings []struct{ Kind string } }
	if err := json.Unmarshal(first.stdout, &answer); err != nil || len(answer.Findings) == 0 {
		return errors.Join(err, errors.New("gasto found no cause of cost in the logs"))
	}
	if string(later.stdout) != string(first.stdout) || string(period.stdout) != string(first.stdout) {
		return errors.New("gasto's cached answer differs from its first one")
	}
	fmt.Printf("%d findings; medians of %d rounds\n", len(answer.Findings), rounds)
	atMost(s, "first why, against ccusage", first.time, ccusage.time, 0.25)
	atMost(s, "  its memory", first.memory, ccusage.memory, 1)
	atMost(s, "later why, against ccusage", later.time, ccusage.time, 0.25)
	atMost(s, "later why of a period, against ccusage", period.time, ccusage.time, 0.25)
	if small == "" {
		return nil
	}

	tenth, _, err := s.firstWhy(small)
	if err != nil {
		return err
	}
	err = timeInTurn(rounds, tenth, first)
	atMost(s, "first why, against that on a tenth of the logs", first.time, tenth.time, 12)
	return err
}
