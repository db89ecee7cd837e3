package cli

import (
	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/spend"
)

func addCSVFlag(cmd *cobra.Command, asCSV *bool) {
	cmd.Flags().BoolVar(asCSV, "csv", false, "write CSV")
	checkFirst(cmd, func([]string) error {
		if *asCSV && cmd.Flags().Changed("json") {
			return usageError("choose one of --csv and --json")
		}
		return nil
	})
}

// checkFirst adds a check of a command's flags and arguments, which runs before any log is read.
func checkFirst(cmd *cobra.Command, check func(args []string) error) {
	earlier := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if earlier != nil {
			if err := earlier(cmd, args); err != nil {
				return err
			}
		}
		return check(args)
	}
}

// ifGiven returns a flag's value, or nil if the command line lacks the flag.
func ifGiven[T any](cmd *cobra.Command, flag string, value *T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return value
}

// moneyFlag is an amount of dollars that stays nil unless it is given.
type moneyFlag struct{ amount **spend.Money }

func (f moneyFlag) Type() string { return "USD" }

func (f moneyFlag) String() string {
	if *f.amount == nil {
		return ""
	}
	return (*f.amount).Decimal()
}

func (f moneyFlag) Set(text string) error {
	amount, err := spend.ParseMoney(text)
	*f.amount = &amount
	return err
}
