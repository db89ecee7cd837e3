package service

import (
	"errors"
	"fmt"
	"testing"

	"github.com/gasto-dev/gasto/internal/features/auth"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/limit"
)

func TestStatuses(t *testing.T) {
	overLimit := &limit.Refusal{Limit: limit.MaxCost}
	for name, c := range map[string]struct {
		err        error
		http, exit int
	}{
		"invalid":              {fault.Invalid("x"), 400, 2},
		"forbidden":            {fault.Forbidden("x"), 403, 1},
		"not found":            {fault.NotFound("x"), 404, 1},
		"conflict":             {fault.Conflict("x"), 409, 1},
		"no such key":          {auth.ErrNoSuchKey, 404, 1},
		"key exists":           {auth.ErrKeyExists, 409, 1},
		"over a limit":         {overLimit, 402, 4},
		"run has ended":        {&limit.Refusal{Limit: limit.RunState}, 409, 4},
		"stopped, in conflict": {errors.Join(fault.ErrConflict, overLimit), 409, 4},
		"not the caller's":     {errors.New("disk full"), 503, 1},
	} {
		httpStatus, exitStatus := Statuses(fmt.Errorf("wrapped: %w", c.err))
		if httpStatus != c.http || exitStatus != c.exit {
			t.Errorf("%s gets %d and exits with %d, want %d and %d", name, httpStatus, exitStatus, c.http, c.exit)
		}
	}
}

func TestAnErrorKeepsItsExitStatusAcrossHTTP(t *testing.T) {
	for _, row := range errorKinds {
		kind := KindOf(row.httpStatus)
		if _, exitStatus := Statuses(kind); kind == nil || exitStatus != row.exitStatus {
			t.Errorf("status %d comes back as %v, which exits with %d", row.httpStatus, kind, exitStatus)
		}
	}
	if kind := KindOf(503); kind != nil {
		t.Errorf("status 503 comes back as %v", kind)
	}
}
