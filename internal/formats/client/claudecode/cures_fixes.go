package claudecode

import (
	"strconv"

	"github.com/gasto-dev/gasto/internal/rules/alert"
	"github.com/gasto-dev/gasto/internal/spend"
)

// fixes are the cures that `gasto fix` applies, each by setting one variable.
var fixes = []alert.Fix{{
	Kind: "side-calls", Purpose: "agent_summary", Cause: spend.PurposeSubagent,
	Does:     "Stops the summary of each background agent's progress, which is written every 30 seconds.",
	GivesUp:  "the line that says what a background agent is doing just now. The agents themselves work as before.",
	Variable: "CLAUDE_CODE_DISABLE_AGENT_PROGRESS_SUMMARIES", Value: "1", Since: "2.1.318",
	Older: []string{
		"CLAUDE_CODE_FORK_SUBAGENT=0 takes away forked subagents, which inherit the conversation.",
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1 takes away all background tasks: agents, shell commands and Ctrl+B.",
	},
}, {
	Kind: "prompt-suggestions", Purpose: "prompt_suggestion", Cause: spend.PurposeMain,
	Does:     "Stops the guess at your next prompt, for which the whole conversation is sent again.",
	GivesUp:  "the grey suggestion in the prompt box.",
	Variable: "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", Value: "false",
}, {
	Kind: "recaps", Purpose: "away_summary", Cause: spend.PurposeMain, ByHand: true,
	Does:     "Stops the recap that is written while you are away, for which the whole conversation is sent again.",
	GivesUp:  "the recap that greets you when you come back to a session.",
	Variable: "CLAUDE_CODE_ENABLE_AWAY_SUMMARY", Value: "0",
}, {
	Kind: "cold-cache", Cause: spend.PurposeMain,
	Does: "Sets how long the conversation's cache lives: 1h or 5m. `gasto why` says which is cheaper for you.",
	GivesUp: "cheap cache writes with 1h, which cost 2 times the input price instead of 1.25; " +
		"or, with 5m, the cache after any longer pause.",
	Variable: "CLAUDE_CODE_PROMPT_CACHE_TTL", Value: "1h", Since: "2.1.242",
	Check: func(value string) string {
		if value != "1h" && value != "5m" {
			return "the cache lives for 1h or 5m"
		}
		return ""
	},
}, {
	Kind: "context-growth", Cause: spend.PurposeMain,
	Does:     "Compacts a conversation as it nears this many tokens, however large the model's window is.",
	GivesUp:  "detail from early in a long session, which a summary replaces sooner.",
	Variable: "CLAUDE_CODE_AUTO_COMPACT_WINDOW", Value: "200000",
	Check: func(value string) string {
		if tokens, err := strconv.Atoi(value); err != nil || tokens < 100_000 || tokens > 1_000_000 {
			return "the window is a plain number of tokens, from 100000 to 1000000"
		}
		return ""
	},
}}
