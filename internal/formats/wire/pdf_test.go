package wire

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"strings"
	"testing"
)

func objectStream(objects string) string {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write([]byte(objects)) // a buffer takes all
	_ = w.Close()
	return "5 0 obj <</Type/ObjStm/Filter/FlateDecode>>\nstream\r\n" + packed.String() + "\nendstream endobj\n"
}

func encodePDF(objects string) string {
	return base64.StdEncoding.EncodeToString([]byte("%PDF-1.7\n" + objects))
}

func TestPagesOfAPDF(t *testing.T) {
	const page = "<</Type /Page /Parent 2 0 R>>\n"
	for name, c := range map[string]struct {
		encoded string
		pages   int64 // zero where they cannot be counted
	}{
		"plain":               {encodePDF("<</Type/Pages/Count 3/PageMode/UseNone>>" + strings.Repeat(page, 3)), 3},
		"in object streams":   {encodePDF(objectStream(strings.Repeat(page, 40)) + objectStream(strings.Repeat(page, 2))), 42},
		"one page many times": {encodePDF(objectStream("<</Type/Pages/Count\n600>>" + page)), 600},
		"as a data URL":       {"data:application/pdf;base64," + encodePDF(page+page), 2},
		"with escaped slashes": {
			strings.ReplaceAll(encodePDF(strings.Repeat("\xff", 9)+page+page), "/", `\/`), 2,
		},
		"encrypted":       {encodePDF("<</Type/ObjStm>>\nstream\nnot zlib\nendstream" + page), 0},
		"a bomb":          {encodePDF(objectStream(strings.Repeat(" ", 2*maxInflatedBytes))), 0},
		"another format":  {base64.StdEncoding.EncodeToString([]byte("PK\x03\x04")), 0},
		"not even base64": {encodePDF(page) + "!", 0},
	} {
		pages, counted := pdfPages([]byte(c.encoded))
		if counted != (c.pages > 0) || counted && pages != c.pages {
			t.Errorf("%s: got %d pages, counted: %t; want %d", name, pages, counted, c.pages)
		}
	}
}

func FuzzPDF(f *testing.F) {
	f.Add("<</Type/Page/Count 99999999999999999999>>" + objectStream("/Page /Count 2"))
	f.Fuzz(func(t *testing.T, objects string) {
		if pages, counted := pdfPages([]byte(encodePDF(objects))); counted && (pages < 1 || pages > 1<<31) {
			t.Fatalf("%d pages", pages)
		}
	})
}
