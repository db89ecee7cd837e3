package settings

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Each shell that is installed must run the line, and pass its arguments whole.
func TestALineMeansTheSameInEachShell(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the program in this test is a script for sh")
	}
	for _, folder := range []string{"plain", "Program Files (x86)", "O'Brien", "O’Brien’s $HOME `id` & \"co\"; José", "''", "a,b#c@d"} {
		dir := filepath.Join(t.TempDir(), folder)
		command := Command{Program: filepath.Join(dir, "gasto"), Args: []string{"statusline", "--home", dir}}
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(command.Program, []byte("#!/bin/sh\nprintf '[%s]' \"$@\"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		for _, shell := range []string{"sh", "pwsh"} {
			if _, err := exec.LookPath(shell); err != nil && shell != "sh" {
				continue
			}
			got, err := exec.Command(shell, "-c", command.Line()).CombinedOutput()
			if string(got) != "[statusline][--home]["+dir+"]" {
				t.Errorf("%s ran %s and wrote %s: %v", shell, command.Line(), got, err)
			}
		}
	}
}

func TestAWindowsPathDoesNotBeginWithAQuote(t *testing.T) {
	got := Command{Program: "C:/Program Files/gasto/gasto.exe", Args: []string{"statusline"}}.Line()
	if want := "C:/'Program Files'/gasto/gasto.exe statusline"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
