package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
)

// gastoIn returns a gasto command with its data in a home.
func (s *session) gastoIn(home string, args ...string) *process {
	env := []string{
		"HOME=" + home, "GASTO_HOME=" + filepath.Join(home, "gasto"), "GASTO_DATABASE_URL=" + s.postgres.urlOf(home),
	}
	return &process{args: append([]string{s.gasto}, args...), env: env}
}

func (s *session) gastoJSON(home string, into any, args ...string) error {
	p := s.gastoIn(home, append(args, "--json")...)
	if err := p.run(); err != nil {
		return err
	}
	return json.Unmarshal(p.stdout, into)
}

func writeSettings(home, settings string) error {
	folder := filepath.Join(home, "gasto")
	file := filepath.Join(folder, "gasto.toml")
	return errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(file, []byte(settings), 0o600))
}

// discard removes a home and its database.
func (s *session) discard(home string) error {
	return errors.Join(os.RemoveAll(home), s.postgres.drop(schemaOf(home)))
}
