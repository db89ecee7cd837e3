//go:build sdk

package sdk_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"
	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/testsupport/edittest"
	"github.com/gasto-dev/gasto/internal/testsupport/scripted/sdk"
	_ "github.com/gasto-dev/gasto/internal/testsupport/seeded"
)

// rewriters read a request into an SDK's types, and write it out again.
var rewriters = map[string]func(body []byte) ([]byte, error){
	"messages":  rewrite[anthropic.MessageNewParams],
	"chat":      rewrite[openai.ChatCompletionNewParams],
	"responses": rewrite[responses.ResponseNewParams],
	"gemini":    rewrite[struct{ Contents []genai.Content }],
	"converse":  rewriteConverse,
}

func rewrite[Request any](body []byte) ([]byte, error) {
	var request Request
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	return json.Marshal(&request)
}

// rewriteConverse has the AWS SDK read each message as an answer, which has the
// same type, since it decodes no requests. It then checks and writes them all.
func rewriteConverse(body []byte) ([]byte, error) {
	var request struct{ Messages []json.RawMessage }
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	var peer echo
	client := bedrockruntime.New(bedrockruntime.Options{
		Region: sdk.Region, BaseEndpoint: aws.String("http://127.0.0.1"), HTTPClient: &peer,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "made-up", SecretAccessKey: sdk.SecretAccessKey}, nil
		}),
	})
	whole := bedrockruntime.ConverseInput{ModelId: aws.String("m")}
	for _, peer.message = range request.Messages {
		reply, err := client.Converse(context.Background(), &bedrockruntime.ConverseInput{ModelId: whole.ModelId})
		if err != nil {
			return nil, err
		}
		whole.Messages = append(whole.Messages, reply.Output.(*types.ConverseOutputMemberMessage).Value)
	}
	_, err := client.Converse(context.Background(), &whole)
	return peer.heard, err
}

// echo answers with a message, and keeps the request.
type echo struct{ message, heard []byte }

func (e *echo) Do(r *http.Request) (_ *http.Response, err error) {
	if r.Body != nil {
		e.heard, err = io.ReadAll(r.Body)
	}
	reply := fmt.Sprintf(`{"output":{"message":%s}}`, e.message)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(reply))}, err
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
