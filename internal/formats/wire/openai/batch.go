package openai

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/formats/wire"
)

var _ wire.BatchFormat = format{}

func (format) BatchUpload(header http.Header, body []byte) []byte {
	form, err := readForm(header, body)
	if err != nil || form.value("purpose") != "batch" {
		return nil
	}
	return form.first("file")
}

func (format) BatchInput(route wire.Route, body []byte) (wire.BatchInput, error) {
	file := wire.MemberText(body, "input_file_id")
	if !wire.PlainID(file) {
		return wire.BatchInput{}, errors.New(`it needs one "input_file_id"`)
	}
	// Some OpenAI-compatible servers take up to a week.
	window, _ := time.ParseDuration(wire.MemberText(body, "completion_window"))
	window = min(max(window, 24*time.Hour), 7*24*time.Hour)
	return wire.BatchInput{File: file, FilePath: contentPath(route.Root, file), Window: window}, nil
}

func contentPath(root, file string) string { return root + "/files/" + file + "/content" }

func (f format) BatchRequest(line []byte) (wire.Request, error) {
	body, err := wire.Member(line, "body")
	if err != nil {
		return wire.Request{}, err
	}
	url := wire.MemberText(line, "url")
	switch route := f.Route(http.MethodPost, url); {
	case route.Billing == wire.Metered:
		return f.Request(route, nil, body)
	case route == wire.Route{Billing: wire.Free}:
		return wire.Request{}, nil
	}
	return wire.Request{}, fmt.Errorf("gasto does not know what a request to %.60q costs", url)
}

func (f format) BatchState(root string, body []byte) wire.BatchState {
	id := wire.MemberText(body, "id")
	state := wire.BatchState{
		ID: id, Path: root + "/batches/" + id,
		Endpoint: f.Route(http.MethodPost, wire.MemberText(body, "endpoint")).Endpoint,
		// An expired or cancelled batch is billed for the requests that it finished.
		Ended: slices.Contains([]string{"completed", "failed", "expired", "cancelled"}, wire.MemberText(body, "status")),
	}
	if state.Endpoint == wire.ImageEdits {
		state.Endpoint = wire.Images
	}
	if output := wire.MemberText(body, "output_file_id"); wire.PlainID(output) {
		state.ResultsPath = contentPath(root, output)
		state.Files = []string{output}
	}
	if failures := wire.MemberText(body, "error_file_id"); wire.PlainID(failures) {
		state.Files = append(state.Files, failures)
	}
	return state
}

func (f format) BatchResult(state *wire.BatchState, line []byte) (wire.Result, error) {
	response, err := wire.Member(line, "response")
	if status, _ := wire.Member(response, "status_code"); string(status) != "200" {
		return wire.Result{}, err
	}
	body, err := wire.Member(response, "body")
	header := http.Header{"X-Request-Id": {wire.MemberText(response, "request_id")}}
	return wire.ReadAnswer(f, state.Endpoint, header, body), err
}
