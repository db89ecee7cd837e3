package spend

import "slices"

// Trigger is what started a run.
type Trigger string

// These are the triggers.
const (
	Chat       Trigger = "chat"
	Automation Trigger = "automation"
	ByTask     Trigger = "task"
	Schedule   Trigger = "schedule"
	Event      Trigger = "event"
	Delegation Trigger = "delegation"
	ToolCall   Trigger = "tool_call"
)

// Triggers lists every trigger.
var Triggers = []Trigger{Chat, Automation, ByTask, Schedule, Event, Delegation, ToolCall}

// State is where a run is in its life cycle.
type State string

// These are the states.
const (
	Queued          State = "queued"
	Running         State = "running"
	Succeeded       State = "succeeded"
	Failed          State = "failed"
	Cancelled       State = "cancelled"
	WaitingApproval State = "waiting_approval"
	WaitingTool     State = "waiting_tool"
	Escalated       State = "escalated"
)

// States lists every state.
var States = []State{Queued, Running, Succeeded, Failed, Cancelled, WaitingApproval, WaitingTool, Escalated}

// Ended reports whether a run in this state is over.
func (s State) Ended() bool { return s == Succeeded || s == Failed || s == Cancelled }

// Waits reports whether a run in this state waits for someone or something else.
func (s State) Waits() bool { return s == WaitingApproval || s == WaitingTool || s == Escalated }

// Next returns the states that may follow this one.
func (s State) Next() []State {
	switch s {
	case Queued:
		return []State{Running, Failed, Cancelled}
	case Running:
		return []State{Succeeded, Failed, Cancelled, WaitingApproval, WaitingTool, Escalated}
	case WaitingApproval, WaitingTool:
		return []State{Running, Failed, Cancelled, Escalated}
	case Escalated:
		return []State{Running, Succeeded, Failed, Cancelled}
	}
	return nil
}

// CanBecome reports whether a run may change from this state to next.
func (s State) CanBecome(next State) bool { return slices.Contains(s.Next(), next) }
