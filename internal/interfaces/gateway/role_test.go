package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/features/config"
)

func TestAContainersRoleSignsAndIsRenewed(t *testing.T) {
	var asked atomic.Int64
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n := asked.Add(1)
		if n == 1 || r.Header.Get("Authorization") != "pass" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		life := map[int64]time.Duration{2: time.Minute, 3: time.Hour}[n]
		_, _ = fmt.Fprintf(w, `{"AccessKeyId": "ID%d", "SecretAccessKey": "s", "Token": "t", "Expiration": %q}`, n, time.Now().Add(life).Format(time.RFC3339))
	}))
	defer agent.Close()
	variables := map[string]string{"AWS_CONTAINER_CREDENTIALS_FULL_URI": agent.URL, "AWS_CONTAINER_AUTHORIZATION_TOKEN": "pass"}
	p, err := NewProvider(config.Provider{Name: "bedrock", Region: "us-east-1", URL: agent.URL}, func(name string) string { return variables[name] })
	if err != nil {
		t.Fatal(err)
	}
	sign := func() (http.Header, error) {
		out := httptest.NewRequest(http.MethodPost, agent.URL+"/model/m/converse", nil)
		return out.Header, p.authorize(out, nil)
	}

	if _, err := sign(); err == nil || !strings.Contains(err.Error(), "give the task a role") {
		t.Errorf("with no role: %v", err)
	}
	for _, id := range []string{"ID2", "ID3", "ID3"} { // the first is about to expire
		header, err := sign()
		if err != nil || !strings.Contains(header.Get("Authorization"), "Credential="+id+"/") || header.Get("X-Amz-Security-Token") != "t" {
			t.Errorf("want %s, got %v, %v", id, header, err)
		}
	}
}

func TestCredentialsNeverCrossANetworkInTheClear(t *testing.T) {
	for address, want := range map[string]bool{"https://example.test/c": true, "http://[::1]/c": true, "http://example.test/c": false, "ftp://localhost": false} {
		if isSecureEndpoint(address) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
}
