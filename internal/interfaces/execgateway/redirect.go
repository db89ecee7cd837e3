package execgateway

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/gasto-dev/gasto/internal/features/launch"
	"github.com/gasto-dev/gasto/internal/formats/settings"
)

// An invocation is sent as gob, since its arguments and variables need not be UTF-8.
const maxInvocationBytes = 16 << 20

// serveRedirect redirects a client that the command is about to start.
func (s *server) serveRedirect(w http.ResponseWriter, r *http.Request) {
	var in settings.Invocation
	err := gob.NewDecoder(io.LimitReader(r.Body, maxInvocationBytes)).Decode(&in)
	if err == nil {
		err = s.run.RedirectClient(&in)
	}
	if err != nil {
		s.run.NoteUncappable(launch.NotStarted(in.Client, err).Error())
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_ = gob.NewEncoder(w).Encode(in) // this fails only if the caller has gone
}

// Redirect asks the gateway whose address is in a file to redirect an invocation.
func Redirect(ctx context.Context, addressFile string, in *settings.Invocation) error {
	address, err := os.ReadFile(addressFile)
	if err != nil {
		return err
	}
	var body bytes.Buffer
	if err := gob.NewEncoder(&body).Encode(in); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(address), &body)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.New("the `gasto exec` that it belongs to has ended")
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(response.Body) // a part of the reason is better than none
		return errors.New(strings.TrimSpace(string(reason)))
	}
	return gob.NewDecoder(response.Body).Decode(in)
}
