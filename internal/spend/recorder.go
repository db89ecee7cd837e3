package spend

// RecorderAttribute names the service from whose records a call was imported.
const RecorderAttribute = "recorded_by"

// The values of RecorderAttribute, which are stored.
const (
	OpenRouterRecords = "openrouter"
	BedrockRecords    = "bedrock"
	LiteLLMRecords    = "litellm"
	LangfuseRecords   = "langfuse"
)

// Recorders lists those services, starting with the one closest to the bill. One call may
// pass through several of them, and each gives it a different id.
var Recorders = [...]string{OpenRouterRecords, BedrockRecords, LiteLLMRecords, LangfuseRecords}
