//go:build unix && sdk

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
)

// awsAgentArgument makes this program call Bedrock as AWS's JavaScript SDK does: by HTTP/2 without TLS.
const awsAgentArgument = "be-an-aws-agent"

func init() {
	if len(os.Args) < 2 || os.Args[1] != awsAgentArgument {
		return
	}
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	client := bedrockruntime.New(bedrockruntime.Options{
		Region: "us-east-1", BaseEndpoint: new(os.Getenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME")),
		HTTPClient: &http.Client{Transport: &http.Transport{Protocols: &protocols}},
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "AKIAMADEUP", SecretAccessKey: "made-up"}, nil
		}),
	})
	_, err := client.Converse(context.Background(), &bedrockruntime.ConverseInput{
		ModelId:  new("amazon.nova-pro-v1:0"),
		Messages: []types.Message{{Role: "user", Content: []types.ContentBlock{&types.ContentBlockMemberText{Value: "hi"}}}},
	})
	fmt.Println("error:", err)
	os.Exit(0)
}

func TestExecServesBedrockByHTTP2AndRefusesWhatItCannotSign(t *testing.T) {
	t.Parallel()
	provider := scripted.New(dime)
	upstream := httptest.NewServer(provider)
	t.Cleanup(upstream.Close)
	self, err := os.Executable()
	must(t, err)

	h := newHome(t)
	h.env = []string{"AWS_ENDPOINT_URL_BEDROCK_RUNTIME=" + upstream.URL, "AWS_REGION=us-east-1", "AWS_PROFILE=work"}
	o := h.run("exec", self, awsAgentArgument)
	wantText(t, o.stdout, "ValidationException", "AWS profile")
	wantText(t, o.stderr, "a call was refused", "export-credentials")

	h.env = append(h.env, "AWS_ACCESS_KEY_ID=AKIAMADEUP", "AWS_SECRET_ACCESS_KEY=made-up")
	o = h.run("exec", self, awsAgentArgument)
	if wantText(t, o.stderr, "in 1 call"); len(provider.Calls()) != 1 {
		t.Errorf("%d calls, and %+v", len(provider.Calls()), o)
	}
}
