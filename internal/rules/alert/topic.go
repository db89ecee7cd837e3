package alert

import (
	"fmt"
	"iter"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Topic is a part of the bill that is watched, written as DIM=VALUE.
type Topic string

// sideCalls is all side calls together, which may climb when no one purpose does.
const sideCalls Topic = "side-calls"

func topicOf(dim spend.Dim, value string) Topic { return Topic(dim.String() + "=" + value) }

func topicsOf(labels *spend.Labels) iter.Seq[Topic] {
	return func(yield func(Topic) bool) {
		for _, dim := range [...]spend.Dim{spend.Purpose, spend.Model, spend.Agent, spend.Skill, spend.MCPServer} {
			// The conversation itself is what people mean to pay for.
			value := labels[dim]
			conversation := dim == spend.Purpose && value == spend.PurposeMain || dim == spend.Agent && value == labels[spend.Client]
			if value != "" && !conversation && !yield(topicOf(dim, value)) {
				return
			}
		}
		if isSide(labels[spend.Purpose]) {
			yield(sideCalls)
		}
	}
}

func isSide(purpose string) bool {
	return purpose != "" && purpose != spend.PurposeMain && purpose != spend.PurposeSubagent
}

// of returns the topic's value if it is of a dimension, and else "".
func (t Topic) of(dim spend.Dim) string {
	if value, ok := strings.CutPrefix(string(t), string(topicOf(dim, ""))); ok {
		return value
	}
	return ""
}

func (t Topic) side() bool { return t == sideCalls || isSide(t.of(spend.Purpose)) }

// name words the topic for the middle of a sentence.
func (t Topic) name() string {
	dim, value, _ := strings.Cut(string(t), "=")
	switch {
	case t == sideCalls:
		return "side calls"
	case t.of(spend.Purpose) == spend.PurposeUnknown:
		return "hidden calls of unknown purpose"
	case t.of(spend.Purpose) == spend.PurposeSubagent:
		return "subagents"
	case t.side():
		return value + " calls"
	case t.of(spend.MCPServer) != "":
		return "the MCP server " + value
	}
	return "the " + dim + " " + value
}

// advice says how to cure the topic's spend since a day, or how to look into it.
func (t Topic) advice(since spend.Instant) string {
	purpose := t.of(spend.Purpose)
	for _, fix := range Fixes() {
		if purpose != "" && fix.Purpose == purpose {
			return fmt.Sprintf("Turn them off with `gasto fix %s`.", fix.Kind)
		}
	}
	switch {
	case t == sideCalls:
		return fmt.Sprintf("See which with `gasto report --by week,purpose --since %s`.", date(since))
	case purpose == spend.PurposeUnknown:
		return "To see what they are for, send the client's telemetry to gasto: `gasto setup claude`."
	}
	return fmt.Sprintf("See why with `gasto why --since %s --where %s`.", date(since), ShellWord(string(t)))
}

// ShellWord quotes a name from outside, since people paste these commands.
func ShellWord(text string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789=_-./:@+"
	if strings.Trim(text, safe) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// percent writes a share with as many digits as matter.
func percent(share float64) string {
	if share < 0.0995 {
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}
