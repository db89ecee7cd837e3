package native

import (
	"reflect"
	"testing"

	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

func TestEachProviderMeansTheSameCall(t *testing.T) {
	want := wire.Usage{Counts: spend.Usage{Input: 20, CacheRead: 80, Output: 9}}
	for _, object := range []string{
		`{"input_tokens":20,"cache_read_input_tokens":80,"output_tokens":9,"output_tokens_details":{"thinking_tokens":4},"service_tier":"standard"}`,
		`{"prompt_tokens":100,"completion_tokens":9,"prompt_tokens_details":{"cached_tokens":80,"audio_tokens":null}}`,
		`{"prompt_tokens":100,"completion_tokens":9,"cache_read_input_tokens":80}`,
		`{"input_tokens":100,"output_tokens":9,"total_tokens":109,"input_tokens_details":{"cached_tokens":80}}`,
		`{"promptTokenCount":100,"cachedContentTokenCount":80,"candidatesTokenCount":5,"thoughtsTokenCount":4}`,
		`{"prompt_token_count":100,"cached_content_token_count":80,"candidates_token_count":9,"traffic_type":null}`,
		`{"total_input_tokens":100,"total_cached_tokens":80,"total_output_tokens":5,"total_thought_tokens":4,"total_tokens":109}`,
		`{"inputTokens":20,"cacheReadInputTokens":80,"outputTokens":9,"totalTokens":109}`,
	} {
		if got, err := ReadUsage([]byte(object)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", object, got, err)
		}
	}
}

func TestSecondsAreRoundedUp(t *testing.T) {
	if got, err := ReadUsage([]byte(`{"type":"duration","seconds":8.2}`)); err != nil || got.Counts.Count(spend.AudioSeconds) != 9 {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestWhatIsNoUsageIsRefused(t *testing.T) {
	for _, object := range []string{
		``, `[]`, `{}`, `{"tokens":3}`, `{"input_tokens":3`, `{"input_tokens":-3}`, `{"prompt_tokens":"3"}`,
		`{"inputTokens":1e12}`, `{"promptTokenCount":1.5}`, `{"seconds":-4}`,
	} {
		if got, err := ReadUsage([]byte(object)); err == nil {
			t.Errorf("%s: %+v", object, got)
		}
	}
}
