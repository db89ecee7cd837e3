package gemini

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
)

var _ wire.BatchFormat = format{}

func (format) BatchUpload(header http.Header, body []byte) []byte {
	whole := header.Get("X-Goog-Upload-Offset") == "0" && strings.Contains(header.Get("X-Goog-Upload-Command"), "finalize")
	if !whole || jsonscan.New(body).Peek() != jsonscan.Object {
		return nil
	}
	return body
}

func (format) BatchInput(_ wire.Route, body []byte) (wire.BatchInput, error) {
	source, err := wire.Member(body, "batch", "inputConfig")
	if err != nil {
		return wire.BatchInput{}, err
	}
	file := strings.TrimPrefix(wire.MemberText(source, "fileName"), "files/")
	input := wire.BatchInput{File: file, Window: 48 * time.Hour}
	input.Lines, err = wire.MemberList(source, "requests", "requests")
	if input.File != "" && input.Lines != nil {
		return input, errors.New("it has both requests and a file; give one of them")
	}
	return input, err
}

func (f format) BatchRequest(line []byte) (wire.Request, error) {
	body, err := wire.Member(line, "request")
	if err != nil {
		return wire.Request{}, err
	}
	if body == nil { // a file's requests need not be wrapped in "request"
		body = line
	}
	request, err := f.Request(wire.Route{Endpoint: wire.Generate, Model: "unnamed"}, nil, body)
	request.Model = ""
	return request, err
}

func (format) BatchState(root string, body []byte) wire.BatchState {
	name := wire.MemberText(body, "name")
	batch, _ := wire.Member(body, "metadata") // an unreadable batch counts as not ended
	_, stage, _ := strings.Cut(wire.MemberText(batch, "state"), "_STATE_")
	state := wire.BatchState{
		ID: strings.TrimPrefix(name, "batches/"), Path: root + "/" + name,
		Ended: slices.Contains([]string{"SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED"}, stage),
	}
	output, _ := wire.Member(batch, "output")
	if output == nil {
		output, _ = wire.Member(body, "response")
	}
	state.Lines, _ = wire.MemberList(output, "inlinedResponses", "inlinedResponses")
	if file := strings.TrimPrefix(wire.MemberText(output, "responsesFile"), "files/"); wire.PlainID(file) {
		state.ResultsPath = "/download" + root + "/files/" + file + ":download?alt=media"
		state.Files = []string{file}
	}
	return state
}

func (f format) BatchResult(_ *wire.BatchState, line []byte) (wire.Result, error) {
	response, err := wire.Member(line, "response")
	if response == nil && wire.MemberText(line, "modelVersion") != "" { // the answer to an unwrapped request
		response = line
	}
	if wire.Empty(response) {
		return wire.Result{}, err
	}
	return wire.ReadAnswer(f, wire.Generate, nil, response), nil
}
