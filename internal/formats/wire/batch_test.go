package wire_test

import (
	"net/http"
	"testing"

	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/formats/wire/anthropic"
	"github.com/gasto-dev/gasto/internal/formats/wire/gemini"
	"github.com/gasto-dev/gasto/internal/formats/wire/openai"
	"github.com/gasto-dev/gasto/internal/spend"
)

var formHeader = http.Header{"Content-Type": {"multipart/form-data; boundary=b"}}

func formOf(namesAndValues ...string) []byte {
	var form string
	for i := 0; i < len(namesAndValues); i += 2 {
		form += "--b\r\nContent-Disposition: form-data; name=\"" + namesAndValues[i] + "\"\r\n\r\n" + namesAndValues[i+1] + "\r\n"
	}
	return []byte(form + "--b--\r\n")
}

func TestRepeatedPriceFieldsAreRejected(t *testing.T) {
	batches := anthropic.Format.(wire.BatchFormat)
	_, twoLists := batches.BatchInput(wire.Route{}, []byte(`{"requests":[],"requests":[{}]}`))
	_, twoBodies := batches.BatchRequest([]byte(`{"params":{"model":"cheap"},"p\u0061rams":{"model":"dear"}}`))
	_, twoModels := openai.Format.Request(wire.Route{Endpoint: wire.ImageEdits}, formHeader, formOf("model", "cheap", "model", "dear"))
	_, twoInALine := batches.BatchRequest([]byte(`{"params":{"model":"cheap"}}` + "\r" + `{"params":{"model":"dear"}}`))
	if twoLists == nil || twoBodies == nil || twoModels == nil || twoInALine == nil {
		t.Errorf("got %v, %v, %v and %v", twoLists, twoBodies, twoModels, twoInALine)
	}
}

func TestEachPromptAndImageIsHeld(t *testing.T) {
	completions, edits := endpoint{openai.Format, "/v1/completions", `"model":"m","max_tokens":10,"n":2`}, endpoint{openai.Format, "/v1/images/edits", `"model":"m"`}
	for prompt, want := range map[string]int64{`"a"`: 20, `[1,2,3]`: 20, `["a","b","c"]`: 60, `[[1],[2,3]]`: 40} {
		if got := completions.with(`"prompt":` + prompt).request(t).MaxOutput; got != want {
			t.Errorf("%s: %d tokens out at most, want %d", prompt, got, want)
		}
	}
	inJSON := edits.with(`"n":3,"images":[{"file_id":"a"},{"file_id":"b"}]`).request(t)
	inForm, err := openai.Format.Request(wire.Route{Endpoint: wire.ImageEdits}, formHeader, formOf("model", "m", "n", "3", "image[]", "a", "image[]", "b"))
	if err != nil || inForm.MaxImages != 3 || inJSON.MaxImages != 3 || inForm.WorstPrompt != inJSON.WorstPrompt || inForm.WorstPrompt < 32_000 {
		t.Errorf("got %+v and %+v, %v", inJSON, inForm, err)
	}
}

func FuzzBatchesAndForms(f *testing.F) {
	f.Add(formOf("model", "whisper-1", "purpose", "batch", "n", "2", "file", "RIFF"))
	f.Add([]byte(`{"model":"m","input":[{"type":"function_result","result":[{"type":"image","data":"AA"}]}],"prompt":["a"],"images":[{}],"speed":0.1}`))
	f.Add([]byte(`{"url":"/v1/embeddings","body":{"model":"m"},"params":{"model":"m"},"request":{},"response":{"status_code":200,"body":{"usage":{"input_tokens":1}}}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		check := func(usage spend.Usage) {
			if err := usage.Check(spend.MaxCallCount); err != nil {
				t.Error(err)
			}
		}
		for e, format := range map[wire.Endpoint]wire.Format{
			wire.Completions: openai.Format, wire.ImageEdits: openai.Format, wire.Speech: openai.Format, wire.Transcription: openai.Format,
			wire.Interaction: gemini.Format, wire.Messages: anthropic.Format,
		} {
			for _, header := range []http.Header{nil, formHeader} {
				if request, err := format.Request(wire.Route{Endpoint: e}, header, body); err == nil {
					check(request.Expected.Max(spend.Usage{Output: request.MaxOutput}))
					wire.Mentions(&request, body)
				}
			}
			check(wire.ReadAnswer(format, e, http.Header{"Content-Type": {"application/json"}}, body).Usage)
			batches := format.(wire.BatchFormat)
			_, _ = batches.BatchInput(wire.Route{}, body)
			_, _ = batches.BatchRequest(body)
			state := batches.BatchState("/v1", body)
			result, _ := batches.BatchResult(&state, body)
			check(result.Usage)
		}
	})
}
