package wire

import (
	"errors"
	"net/http"
	"time"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
)

// BatchTier is the service tier of a batch's calls.
const BatchTier = "batch"

// BatchFormat is a Format that supports batches. A line is the JSON of one
// request or one result of a batch.
type BatchFormat interface {
	Format
	// BatchUpload returns the file in an upload request, if the request carries
	// the whole file and the file may become a batch's input.
	BatchUpload(header http.Header, body []byte) (file []byte)
	// BatchInput reads the body of a Batched route.
	BatchInput(route Route, body []byte) (BatchInput, error)
	// BatchRequest reads one request. Its Endpoint is zero if it is free, and its
	// Model is empty if the route names the model.
	BatchRequest(line []byte) (Request, error)
	// BatchState reads an answer that describes a batch.
	BatchState(root string, body []byte) BatchState
	// BatchResult reads one result of a batch in that state.
	BatchResult(state *BatchState, line []byte) (Result, error)
}

// BatchInput holds a batch's requests, or names the file that holds them.
type BatchInput struct {
	Lines [][]byte
	// File is the id of an uploaded file. FilePath is where to download it, if the provider allows that.
	File, FilePath string
	// Window is the longest time that the provider works on the batch.
	Window time.Duration
}

// BatchState is the status of a batch. Its ID is empty if the reply names no batch.
type BatchState struct {
	// Path is where to ask for the state again.
	ID, Path string
	Endpoint Endpoint
	// Ended says that nothing more will be billed. The results are in Lines, or at
	// ResultsPath, which may include a query. If both are empty, nothing was billed.
	Ended       bool
	Lines       [][]byte
	ResultsPath string
	// Files are the ids of the files that the provider made for the batch.
	Files []string
}

// ReadAnswer reads the complete answer to one request of a batch.
func ReadAnswer(format Format, endpoint Endpoint, header http.Header, body []byte) Result {
	reply := format.Reply(&Request{Endpoint: endpoint, Choices: 1}, http.StatusOK, header)
	reply.Feed(body)
	reply.End()
	result := reply.Result()
	result.Service.Tier = BatchTier
	return result
}

// Member returns the value at a path of keys in a JSON object, or nil. Keys match
// regardless of case and underscores, and a key that appears twice is an error.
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
	value, _ := Member(raw, path...) // malformed JSON gives ""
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
