package wire

import (
	"errors"
	"net/http"
	"time"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
)

// BatchTier is the service of a batch's calls.
const BatchTier = "batch"

// BatchFormat is a Format that has batches. A line is one request of a batch,
// or one result, as JSON.
type BatchFormat interface {
	Format
	// BatchUpload returns the file in the request of a route that Creates, if
	// that is a whole file and may become a batch's input.
	BatchUpload(header http.Header, body []byte) (file []byte)
	// BatchInput reads the body of a Batched route.
	BatchInput(route Route, body []byte) (BatchInput, error)
	// BatchRequest reads one request. It has no Endpoint if it is free, and no
	// Model if that is the route's.
	BatchRequest(line []byte) (Request, error)
	// BatchState reads an answer that describes a batch.
	BatchState(root string, body []byte) BatchState
	// BatchResult reads one result of a batch in that state.
	BatchResult(state *BatchState, line []byte) (Result, error)
}

// BatchInput is a batch's requests, or the file that has them.
type BatchInput struct {
	Lines [][]byte
	// File is the id of an upload, and FilePath is where to read it, if it can be read.
	File, FilePath string
	// Window is how long the provider works on the batch at most.
	Window time.Duration
}

// BatchState is how a batch stands. Its ID is empty if the answer shows none.
type BatchState struct {
	// Path is where to ask for the state again.
	ID, Path string
	Endpoint Endpoint
	// Ended says that no more will be billed. What was is in Lines, or at
	// ResultsPath, which may have a query. With neither, nothing was.
	Ended       bool
	Lines       [][]byte
	ResultsPath string
	// Files are the ids of the files that the provider made for the batch.
	Files []string
}

// ReadAnswer returns what a whole answer to a request of a batch says.
func ReadAnswer(format Format, endpoint Endpoint, header http.Header, body []byte) Result {
	reply := format.Reply(&Request{Endpoint: endpoint, Choices: 1}, http.StatusOK, header)
	reply.Feed(body)
	reply.End()
	result := reply.Result()
	result.Service.Tier = BatchTier
	return result
}

// Member returns the value at a path of keys in a JSON object, or nil. Keys match
// without their case and underscores, and one that is given twice is an error.
func Member(raw []byte, path ...string) ([]byte, error) {
	for _, key := range path {
		if Empty(raw) {
			return nil, nil
		}
		wanted, _ := fold([]byte(key))
		s := jsonscan.New(raw)
		raw = nil
		for f := ReadFields(s); f.Next(); {
			if folded, _ := fold(f.Key); folded == wanted {
				raw = s.Raw()
			}
		}
		if s.Err() == nil && s.More() {
			s.Fail(errors.New("more follows its JSON object; give each object a line of its own"))
		}
		if s.Err() != nil {
			return nil, s.Err()
		}
	}
	return raw, nil
}

// MemberText returns the string at a path of keys, or "" if there is none.
func MemberText(raw []byte, path ...string) string {
	value, _ := Member(raw, path...) // what cannot be read has no such string
	return jsonscan.New(value).Text()
}

// MemberList returns the elements of the array at a path of keys.
func MemberList(raw []byte, path ...string) (elements [][]byte, err error) {
	value, err := Member(raw, path...)
	if Empty(value) {
		return nil, err
	}
	s := jsonscan.New(value)
	for list := s.Array(); list.Next(); {
		elements = append(elements, s.Raw())
	}
	return elements, s.Err()
}
