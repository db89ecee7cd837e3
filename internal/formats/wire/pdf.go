package wire

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"io"
	"strconv"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
)

// maxInflatedBytes bounds the object streams that are unpacked for one PDF.
const maxInflatedBytes = 16 << 20

// pdfPages returns an upper bound on a PDF's pages. The file is JSON-escaped base64,
// and may be a data URL. It returns false if the file is not a PDF, or if a part
// that may list pages cannot be read.
func pdfPages(encoded []byte) (pages int64, counted bool) {
	if hasPrefix(encoded, "data:") {
		_, encoded, _ = bytes.Cut(encoded, []byte(","))
	}
	if !hasPrefix(encoded, "JVBERi") { // which encodes %PDF-
		return 0, false
	}
	file, err := base64.StdEncoding.AppendDecode(nil, jsonscan.Unescape(encoded))
	if err != nil {
		return 0, false
	}
	packed, readable := inflateObjectStreams(file)
	objects := countPageObjects(file) + countPageObjects(packed)
	// One page object may be listed many times, which only the tree's count shows.
	return max(objects, greatestCount(file), greatestCount(packed), 1), readable
}

// inflateObjectStreams returns the objects that a PDF keeps compressed.
func inflateObjectStreams(file []byte) (objects []byte, readable bool) {
	var inflated bytes.Buffer
	for {
		_, dictionary, found := bytes.Cut(file, []byte("/ObjStm"))
		if !found {
			return inflated.Bytes(), true
		}
		_, data, _ := bytes.Cut(dictionary, []byte("stream"))
		rest := bytes.NewReader(bytes.TrimLeft(data, "\r\n"))
		stream, err := zlib.NewReader(rest)
		if err == nil {
			_, err = inflated.ReadFrom(io.LimitReader(stream, int64(maxInflatedBytes-inflated.Len())))
		}
		if err != nil || inflated.Len() == maxInflatedBytes {
			return nil, false
		}
		file = file[len(file)-rest.Len():]
	}
}

// countPageObjects counts the name /Page, and not longer ones such as /Pages.
func countPageObjects(objects []byte) (pages int64) {
	for {
		_, after, found := bytes.Cut(objects, []byte("/Page"))
		if !found {
			return pages
		}
		if len(after) > 0 && bytes.IndexByte([]byte(" \t\r\n/>"), after[0]) >= 0 {
			pages++
		}
		objects = after
	}
}

// greatestCount returns the largest /Count, which is normally that of the page tree's
// root. An outline's /Count may be larger, which errs on the safe side.
func greatestCount(objects []byte) (most int64) {
	for {
		_, after, found := bytes.Cut(objects, []byte("/Count"))
		if !found {
			return most
		}
		number := bytes.TrimLeft(after, " \t\r\n")
		objects = bytes.TrimLeft(number, "0123456789")
		// A count that is too large for 32 bits reads as the greatest such number.
		count, _ := strconv.ParseInt(string(number[:len(number)-len(objects)]), 10, 32)
		most = max(most, count)
	}
}
