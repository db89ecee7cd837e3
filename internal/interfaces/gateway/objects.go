package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/features/objects"
	"github.com/gasto-dev/gasto/internal/formats/wire"
)

// The kinds of object that the gateway knows more of than their maker.
const files, batches = "files", "batches"

// account names the provider's account that a request goes to. What a caller
// makes with a key of its own gives it no right in the server's.
func (x *exchange) account() string {
	if x.provider.lends(x.r) {
		return x.provider.Name
	}
	return x.provider.Name + " " + x.key.Workspace + " " + x.key.Name
}

// own returns the object with this id if the caller's key made it, or else nil.
func (x *exchange) own(kind, id string) (*objects.Object, error) {
	o, err := x.features.Objects.Object(x.r.Context(), x.account(), kind+"/"+id)
	if o == nil || !x.made(o) {
		return nil, err
	}
	return o, err
}

// guard keeps a caller that has the server's key to the objects that it made.
func (x *exchange) guard(kind, id string) error {
	if x.provider.AllowUnmetered || !x.provider.lends(x.r) {
		return nil
	}
	if o, err := x.own(kind, id); o != nil || err != nil {
		return err
	}
	return refusal{wire.BadRequest, fmt.Sprintf(
		"this request would read or change what the provider's account holds for all of this server's callers. With the server's key, a caller has only the files, batches and conversations that it made here. Send a key of your own beside Gasto-Key, or set allow_unmetered = true under [providers.%s] in gasto.toml.",
		x.provider.Name)}
}

// guardMentions refuses a body that would have a model read another key's file or conversation.
func (x *exchange) guardMentions(request *wire.Request, body []byte) error {
	if x.provider.AllowUnmetered || !x.provider.lends(x.r) {
		return nil
	}
	mentioned := wire.Mentions(request, body)
	slices.Sort(mentioned)
	for _, id := range slices.Compact(mentioned) {
		o, err := x.features.Objects.Object(x.r.Context(), x.account(), id)
		if err != nil {
			return err
		}
		if o != nil && !x.made(o) {
			return refusal{wire.BadRequest, fmt.Sprintf("%s was made by another key; make one with yours", id)}
		}
	}
	return nil
}

func (x *exchange) made(o *objects.Object) bool {
	return o.Workspace == x.key.Workspace && o.KeyName == x.key.Name
}

// grant notes that an object is the caller's, if that will ever be asked.
func (x *exchange) grant(kind, id string, input *objects.BatchInput) error {
	if !wire.PlainID(id) || input == nil && !x.provider.lends(x.r) {
		return nil
	}
	return x.features.Objects.SaveObject(context.Background(), &objects.Object{
		Provider: x.account(), ID: kind + "/" + id, Workspace: x.key.Workspace, KeyName: x.key.Name, Input: input,
	})
}

// serveObject forwards a free request about a file, a batch or a conversation.
func (x *exchange) serveObject(route wire.Route, sent, plain []byte) error {
	if route.Action == wire.Creates {
		return x.create(route, sent, plain)
	}
	if route.Action == wire.ShowsBatch {
		return x.showBatch(route, sent)
	}
	if route.Kind == batches { // which must be booked before its results are read or deleted
		if err := x.checkBatch(route.ID); err != nil {
			return err
		}
	}
	up, err := x.send(sent, 0)
	defer up.close()
	if err != nil {
		return err
	}
	if route.Action == wire.Deletes && succeeded(up) {
		if err := x.features.Objects.DeleteObject(context.Background(), x.account(), route.Kind+"/"+route.ID); err != nil {
			return err
		}
	}
	// A download is sent on to another path, which needs the same key.
	if next, err := up.Location(); err == nil && next.Host == x.provider.address.Host {
		up.Header.Set("Location", x.throughGateway(strings.TrimPrefix(next.EscapedPath(), x.provider.address.EscapedPath()), next.Query()))
	}
	return x.relayAsItIs(up)
}

// create forwards a request that makes an object, and notes whose that is.
func (x *exchange) create(route wire.Route, sent, plain []byte) error {
	var input *objects.BatchInput
	if format, hasBatches := x.provider.format.(wire.BatchFormat); hasBatches {
		if file := format.BatchUpload(x.r.Header, plain); file != nil {
			input, _ = x.readBatchFile(route, bytes.NewReader(file)) // memory can always be read
		}
	}
	up, answer, err := x.askWhole(sent, 0)
	defer up.close()
	if err != nil {
		return err
	}
	kind := route.Kind
	id := wire.MemberText(answer, "id")
	if file, _ := wire.Member(answer, "file"); !wire.Empty(file) { // the end of an upload in parts
		kind = files
		id = path.Base(wire.MemberText(file, "id") + wire.MemberText(file, "name"))
	}
	if succeeded(up) {
		if err := x.grant(kind, id, input); err != nil {
			return err
		}
	}
	if next, err := url.Parse(up.Header.Get("X-Goog-Upload-Url")); err == nil && next.RawQuery != "" {
		up.Header.Set("X-Goog-Upload-Url", x.throughGateway(x.path, next.Query()))
	}
	return x.answer(up, answer)
}

// throughGateway returns the address at which the caller reaches a provider's
// path. SDKs follow the addresses in answers, and would take their gasto key along.
func (x *exchange) throughGateway(escapedPath string, query url.Values) string {
	scheme := "http://"
	if x.r.TLS != nil || x.r.Header.Get("X-Forwarded-Proto") == "https" {
		scheme = "https://"
	}
	asked, _ := url.ParseRequestURI(x.r.RequestURI) // the server has parsed it before
	address := scheme + x.r.Host + strings.TrimSuffix(asked.EscapedPath(), x.path) + escapedPath
	query.Del("key")
	if len(query) == 0 {
		return address
	}
	return address + "?" + query.Encode()
}

// withResultsHere returns a batch's description with the gateway's address for its results.
func (x *exchange) withResultsHere(answer []byte, state *wire.BatchState) []byte {
	theirs, _ := wire.Member(answer, "results_url") // what cannot be read passes as it is
	if wire.Empty(theirs) {
		return answer
	}
	ours, _ := json.Marshal(x.throughGateway(state.ResultsPath, nil)) // a string cannot fail
	return bytes.Replace(answer, theirs, ours, 1)
}

func succeeded(up *upstream) bool { return up.StatusCode >= 200 && up.StatusCode <= 299 }

// answer sends the caller a body in the place of the one that askWhole has read.
func (x *exchange) answer(up *upstream, body []byte) error {
	_ = up.Body.Close() // it was only read
	up.Body = io.NopCloser(bytes.NewReader(body))
	up.ContentLength = int64(len(body))
	up.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return x.relayAsItIs(up)
}

// askWhole is send for an answer that is read before any of it goes on.
func (x *exchange) askWhole(body []byte, readOn time.Duration) (up *upstream, answer []byte, err error) {
	if up, err = x.send(body, readOn); err != nil {
		return up, nil, err
	}
	if answer, err = x.readAll(up.Body); err != nil {
		return up, nil, x.unreachable(err)
	}
	return up, answer, nil
}
