package sdk_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"
	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/policy"
	_ "github.com/gasto-dev/gasto/internal/seeded"
	"github.com/gasto-dev/gasto/internal/wire/edit/edittest"
)

// rewriters read a request into an SDK's types, and write it out again.
var rewriters = map[string]func(body []byte) ([]byte, error){
	"messages":  rewrite[anthropic.MessageNewParams],
	"chat":      rewrite[openai.ChatCompletionNewParams],
	"responses": rewrite[responses.ResponseNewParams],
	"gemini":    rewrite[struct{ Contents []genai.Content }],
	"converse":  rewrite[any],
}

func rewrite[Request any](body []byte) ([]byte, error) {
	var request Request
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	return json.Marshal(&request)
}

func TestTrimmedRequestsDecodeInTheSDKs(t *testing.T) {
	for name, d := range edittest.Dialects {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			messages, rule := d.Draw(t)
			got := d.Trim(t, d.Body(messages...), rule)
			again, err := rewriters[name]([]byte(got))
			if err != nil {
				t.Fatal(err)
			}
			for _, mark := range []string{policy.Mask, `"use`, "signed"} {
				if strings.Count(string(again), mark) != strings.Count(got, mark) {
					t.Fatalf("the SDK reads %s as %s", got, again)
				}
			}
		}))
	}
}
