package openai

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
)

// maxFormParts is several times what any endpoint takes.
const maxFormParts = 256

var errNoForm = errors.New("the request's body is not multipart/form-data")

// form has the parts of a multipart body, by name.
type form map[string][][]byte

func readForm(header http.Header, body []byte) (form, error) {
	mediaType, parameters, err := mime.ParseMediaType(header.Get("Content-Type"))
	if err != nil || mediaType != "multipart/form-data" {
		return nil, errNoForm
	}
	f := form{}
	parts := multipart.NewReader(bytes.NewReader(body), parameters["boundary"])
	for range maxFormParts {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped one means that the form was cut short
			return f, f.checkUnique("model", "n", "frame_count", "purpose", "file")
		}
		var content []byte
		if err == nil {
			content, err = io.ReadAll(part)
		}
		if err != nil {
			return nil, fmt.Errorf("the request's form cannot be read: %w", err)
		}
		f[part.FormName()] = append(f[part.FormName()], content)
	}
	return nil, fmt.Errorf("the request's form has more parts than the limit of %d", maxFormParts-1)
}

// checkUnique returns an error if a named part is repeated. These parts decide the price,
// and servers differ in which of two they use.
func (f form) checkUnique(names ...string) error {
	for _, name := range names {
		if len(f[name]) > 1 {
			return fmt.Errorf("%q is given twice; give it once", name)
		}
	}
	return nil
}

// first returns the first part with this name, or nil.
func (f form) first(name string) []byte {
	if len(f[name]) == 0 {
		return nil
	}
	return f[name][0]
}

func (f form) value(name string) string { return string(f.first(name)) }
