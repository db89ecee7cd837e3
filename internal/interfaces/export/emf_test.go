package export

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/spend"
)

func TestAStuckReaderCostsBoundedMemoryAndIsReported(t *testing.T) {
	reader, writer := io.Pipe()
	e := &emf{Options: Options{DefaultDimensions(), 1}, out: writer, series: workspaces[struct{}]{}}
	call := &spend.Call{Sighting: spend.Sighting{Source: spend.Telemetry, At: 1, RequestID: strings.Repeat("r", 64<<10)}, Cost: spend.Cent}
	change := meter.CallChange{Workspace: "default", After: call}

	e.observe(change)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if e.flush(stopped) == nil {
		t.Fatal("a flush that nobody read succeeded")
	}
	const calls = 600
	for range calls - 1 {
		e.observe(change)
	}
	if len(e.pending) > maxPendingBytes+1<<20 {
		t.Errorf("%d bytes wait", len(e.pending))
	}

	read := make(chan []byte)
	go func() {
		all, _ := io.ReadAll(reader)
		read <- all
	}()
	err := e.flush(t.Context())
	_ = writer.Close()
	if want := fmt.Sprint(calls-bytes.Count(<-read, []byte("\n")), " EMF lines were dropped"); err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("the flush said %v, want %s", err, want)
	}
}

func TestMonthlyCostFollowsTheTiers(t *testing.T) {
	for combinations, want := range map[int64]spend.Money{DefaultMaxSeries: 240, 2500: 3000 + 1000, 250_000: 3000 + 24_000 + 37_500 + 20_000} {
		if _, cost := MonthlyCost(combinations); cost != want*spend.Dollar {
			t.Errorf("%d combinations cost %s, want $%d", combinations, cost, want)
		}
	}
}
