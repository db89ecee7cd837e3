package store

import (
	"strconv"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// CapName names a cap: the credits, one value's part of a budget, or a run's
// limit. It has an account for what is reserved under it and one for what is held.
type CapName string

// CreditsCap is claimed by every hold and reserve, also while credits are off,
// so that its accounts are the workspace's totals.
const CreditsCap CapName = "credits"

// BudgetCap names a budget's cap for one value of its Each, or for "".
func BudgetCap(budget, value string) CapName {
	return CapName("budget" + labelSeparator + budget + labelSeparator + value)
}

// RunCap names the cap on the cost of a run's tree.
func RunCap(rowID int64) CapName {
	return CapName("run" + labelSeparator + strconv.FormatInt(rowID, 10))
}

// Account is a sum that is kept by name.
type Account string

// The accounts' names begin with what they sum.
const (
	reservedPrefix    = "reserved" + labelSeparator
	heldPrefix        = "held" + labelSeparator
	flyingPrefix      = "flying" + labelSeparator
	spentPrefix       = "spent" + labelSeparator
	overdrawnPrefix   = "overdrawn" + labelSeparator
	unconfirmedPrefix = "unconfirmed" + labelSeparator
)

// Reserved sums the runs' reserves under the cap.
func (c CapName) Reserved() Account { return Account(reservedPrefix + c) }

// Held sums the holds of calls that are not booked yet.
func (c CapName) Held() Account { return Account(heldPrefix + c) }

// Overdrawn has what the call that overdraws the cap holds beyond its expected cost.
func (c CapName) Overdrawn() Account { return Account(overdrawnPrefix + c) }

// Unconfirmed sums what booked calls may have cost beyond their estimates, in the
// period that begins at start. That is zero for a cap with no periods.
func (c CapName) Unconfirmed(start spend.Instant) Account {
	return Account(unconfirmedPrefix + strconv.FormatInt(int64(start), 10) + labelSeparator + string(c))
}

// Flying counts the calls that are not booked yet. It is kept for the caps of runs.
func (c CapName) Flying() Account { return Account(flyingPrefix + c) }

// OfRun reports whether the cap is a run's.
func (c CapName) OfRun() bool { return strings.HasPrefix(string(c), "run") }

// Spent sums a budget's spend in the period that begins at start. With the
// value "" it is also what the names of all values' accounts begin with.
func Spent(budget string, start spend.Instant, value string) Account {
	return SpentUnder(budget) + Account(strconv.FormatInt(int64(start), 10)+labelSeparator+value)
}

// SpentUnder is what the names of all of a budget's spent accounts begin with.
func SpentUnder(budget string) Account { return Account(spentPrefix + budget + labelSeparator) }

func (a Account) String() string {
	return strings.TrimSpace(strings.ReplaceAll(string(a), labelSeparator, " "))
}

// Account returns an account's amount.
func (tx *Tx) Account(workspace string, name Account) (amount spend.Money, err error) {
	err = tx.get("SELECT amount FROM accounts WHERE workspace = ? AND name = ?", []any{workspace, string(name)}, (*int64)(&amount))
	return amount, err
}

// Accounts returns the accounts whose names begin with a prefix.
func (tx *Tx) Accounts(workspace string, prefix Account) (map[Account]spend.Money, error) {
	accounts := map[Account]spend.Money{}
	var name string
	var amount int64
	return accounts, tx.each("SELECT name, amount FROM accounts WHERE workspace = ? AND name >= ? AND name < ?",
		[]any{workspace, string(prefix), string(prefix) + "\U0010FFFF"}, []any{&name, &amount}, func() error {
			accounts[Account(name)] = spend.Money(amount)
			return nil
		})
}

// AccountsNamed visits those of some accounts that are not at zero.
func (tx *Tx) AccountsNamed(workspace string, names []string, visit func(Account, spend.Money)) error {
	var name string
	var amount int64
	return eachIn(tx, "SELECT name, amount FROM accounts WHERE workspace = ? AND name IN", names, []any{&name, &amount}, func() error {
		visit(Account(name), spend.Money(amount))
		return nil
	}, workspace)
}

// SetAccounts stores the amounts of accounts.
func (tx *Tx) SetAccounts(workspace string, amounts map[Account]spend.Money) error {
	values := make([]any, 0, 3*len(amounts))
	for name, amount := range amounts {
		if amount != 0 {
			values = append(values, workspace, string(name), int64(amount))
		} else if err := tx.exec("DELETE FROM accounts WHERE workspace = ? AND name = ?", workspace, string(name)); err != nil {
			return err
		}
	}
	return tx.insertRows("accounts", 3, values, " ON CONFLICT (workspace, name) DO UPDATE SET amount = excluded.amount")
}

// BudgetCaps returns how a budget stands in the period that holds now, for each
// value that has spent or set aside anything in it.
func (tx *Tx) BudgetCaps(workspace string, b *limit.Budget, now spend.Instant) (map[string]limit.Cap, error) {
	start, _ := b.Span(now)
	caps := map[string]limit.Cap{}
	if b.Each == "" {
		caps[""] = limit.Cap{Limit: b.Limit, Strict: b.Strict}
	}
	all := BudgetCap(b.Name, "")
	for i, prefix := range []Account{Spent(b.Name, start, ""), all.Reserved(), all.Held(), all.Unconfirmed(start)} {
		accounts, err := tx.Accounts(workspace, prefix)
		if err != nil {
			return nil, err
		}
		for name, amount := range accounts {
			value := string(name[len(prefix):])
			c := caps[value]
			c.Limit, c.Strict = b.Limit, b.Strict
			*[]*spend.Money{&c.Spent, &c.Reserved, &c.Held, &c.Unconfirmed}[i] = amount
			caps[value] = c
		}
	}
	return caps, nil
}
