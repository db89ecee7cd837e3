package wire

import (
	"bytes"
	"path"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
)

// mentionKeys maps a JSON key to the kind of object that its value names.
var mentionKeys = map[string]string{
	"file_id": "files", "file_ids": "files", "fileUri": "files", "file_uri": "files", "uri": "files",
	"conversation": "conversations",
}

// Mentions returns the files and conversations at the provider that a body may
// refer to, each as KIND/ID. A quick search rules out most bodies without parsing them.
func Mentions(request *Request, body []byte) (objects []string) {
	if request.UnseenReason == "" && !bytes.Contains(body, []byte(`file_id`)) && !bytes.Contains(body, []byte(`files/`)) {
		return nil
	}
	s := jsonscan.New(body)
	var walk func(kind string, depth int)
	walk = func(kind string, depth int) {
		switch next := s.Peek(); {
		case depth > jsonscan.MaxDepth:
		case next == jsonscan.Object:
			for o := s.Object(); o.Next(); {
				if key := jsonscan.Unescape(o.Key); string(key) == "id" {
					walk(kind, depth+1)
				} else {
					walk(mentionKeys[string(key)], depth+1)
				}
			}
		case next == jsonscan.Array:
			for list := s.Array(); list.Next(); {
				walk(kind, depth+1)
			}
		case next == jsonscan.String && kind != "":
			if id := path.Base(s.Text()); PlainID(id) {
				objects = append(objects, kind+"/"+id)
			}
		}
	}
	walk("", 0)
	return objects
}
