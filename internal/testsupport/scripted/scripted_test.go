package scripted

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestFaults(t *testing.T) {
	for name, c := range map[string]struct {
		script Script
		stream string
		events int
		want   error
	}{
		"none":         {Script{Gap: time.Millisecond}, "true", 7, nil},
		"a cut stream": {Script{Fault: Cut, After: 3}, "true", 3, io.ErrUnexpectedEOF},
		"a cut answer": {Script{Fault: Cut}, "false", 0, io.ErrUnexpectedEOF},
		"a hang":       {Script{Fault: Hang, After: 2}, "true", 2, context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			provider := New(c.script)
			server := httptest.NewServer(provider)
			defer server.Close()
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			request, _ := http.NewRequestWithContext(ctx, http.MethodPost, server.URL+"/v1/messages", strings.NewReader(`{"model":"m","stream":`+c.stream+`}`))
			response, err := server.Client().Do(request)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = response.Body.Close() }()

			var got string
			for next := make([]byte, 1); err == nil; {
				if c.script.Fault == Hang && strings.Count(got, "\n\n") == c.events {
					leave()
				}
				var n int
				n, err = response.Body.Read(next)
				got += string(next[:n])
			}
			if errors.Is(err, io.EOF) {
				err = nil
			}
			if !errors.Is(err, c.want) || strings.Count(got, "\n\n") != c.events || got != string(provider.Calls()[0].Reply) {
				t.Errorf("got %q and %v", got, err)
			}
		})
	}
}
