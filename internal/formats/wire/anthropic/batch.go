package anthropic

import (
	"net/http"
	"time"

	"github.com/gasto-dev/gasto/internal/formats/wire"
)

var _ wire.BatchFormat = format{}

func (format) BatchUpload(http.Header, []byte) []byte { return nil }

func (format) BatchInput(_ wire.Route, body []byte) (wire.BatchInput, error) {
	lines, err := wire.MemberList(body, "requests")
	return wire.BatchInput{Lines: lines, Window: 24 * time.Hour}, err
}

func (f format) BatchRequest(line []byte) (wire.Request, error) {
	params, err := wire.Member(line, "params")
	if err != nil {
		return wire.Request{}, err
	}
	return f.Request(wire.Route{Endpoint: wire.Messages}, nil, params)
}

func (format) BatchState(root string, body []byte) wire.BatchState {
	id := wire.MemberText(body, "id")
	path := root + "/messages/batches/" + id
	ended := wire.MemberText(body, "processing_status") == "ended"
	return wire.BatchState{ID: id, Path: path, Ended: ended, ResultsPath: path + "/results"}
}

func (f format) BatchResult(_ *wire.BatchState, line []byte) (wire.Result, error) {
	message, err := wire.Member(line, "result", "message")
	if wire.Empty(message) { // a request that failed, expired or was cancelled is free
		return wire.Result{}, err
	}
	return wire.ReadAnswer(f, wire.Messages, nil, message), nil
}
