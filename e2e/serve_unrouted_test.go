package e2e

import (
	"net/http"
	"testing"
)

func TestAnUnknownProviderGetsAdvice(t *testing.T) {
	t.Parallel()
	s := newHome(t).serve()
	got := s.send(http.MethodPost, "/antropic/v1/messages", s.admin, dimeRequest)
	wantStatus(t, "an unknown provider", got, http.StatusNotFound)
	wantText(t, got.body, "/antropic/", "[providers.NAME]")
	got = s.send(http.MethodGet, "/v1/logs", s.admin, "")
	wantStatus(t, "a wrong method", got, http.StatusMethodNotAllowed)
	wantHeaders(t, got, "Allow", "POST")
}
