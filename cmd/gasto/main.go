// Command gasto tells what AI agents spend, and why.
package main

import (
	"os"
	_ "time/tzdata" // Windows and small containers have no time zones of their own

	"github.com/gasto-dev/gasto/internal/interfaces/cli"
)

func main() { os.Exit(cli.Main()) }
