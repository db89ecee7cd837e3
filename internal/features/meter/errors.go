package meter

import (
	"errors"
	"fmt"

	"github.com/gasto-dev/gasto/internal/spend"
)

// The ways in which a caller can be wrong. Nothing has changed after any of them.
var (
	ErrInvalid   = errors.New("invalid")
	ErrNotFound  = errors.New("not found")
	ErrConflict  = errors.New("conflict")
	ErrForbidden = errors.New("forbidden")
)

// callerError is one of those, in its own words.
type callerError struct {
	kind    error
	message string
}

func (e callerError) Error() string { return e.message }
func (e callerError) Unwrap() error { return e.kind }

func wrong(kind error, format string, args ...any) error {
	return callerError{kind, fmt.Sprintf(format, args...)}
}

// invalid marks a failed check, if it is one, as the caller's doing.
func invalid(err error) error {
	if err == nil {
		return nil
	}
	return callerError{ErrInvalid, err.Error()}
}

// checkID refuses an id that could not be stored and shown as it is.
func checkID(of, id string) error {
	if id == "" || id != spend.Name(id) {
		return wrong(ErrInvalid, "%s needs an id of up to %d bytes, without control characters", of, spend.MaxNameBytes)
	}
	return nil
}

func checkAmount(of string, amount *spend.Money) error {
	if amount != nil && (*amount < 0 || *amount > spend.MaxMoney) {
		return wrong(ErrInvalid, "%s must be from $0 to %s", of, spend.MaxMoney)
	}
	return nil
}
