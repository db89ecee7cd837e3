package spend

// ApprovalState is the state of an approval.
type ApprovalState string

// An approval is withdrawn if its run ends before anyone decides.
const (
	Pending   ApprovalState = "pending"
	Approved  ApprovalState = "approved"
	Denied    ApprovalState = "denied"
	Withdrawn ApprovalState = "withdrawn"
)

// These are the kinds of event in a declared run's history. Each of the last three has
// a type below, which is stored as JSON.
const (
	StartEvent = "start"
	CallEvent  = "call"
	StateEvent = "state"
	ToolEvent  = "tool"
	RoundEvent = "round"
)

// StateChange is a change of a run's state.
type StateChange struct {
	State State `json:"state"`
	// ErrorCode is for a run that failed. Any change may have a Message.
	ErrorCode string `json:"error_code,omitempty"`
	Message   string `json:"message,omitempty"`
	// To is whom the run was escalated to.
	To string `json:"escalated_to,omitempty"`
}

// ToolReport is a tool use that a run reports.
type ToolReport struct {
	Name           string `json:"name"`
	Failed         bool   `json:"failed,omitempty"`
	DurationMillis int64  `json:"duration_ms,omitempty"`
	// Cost is set for a tool that is billed by the use.
	Cost *Money `json:"cost_usd,omitempty"`
	// Arguments and Result are hashes. Loops can be detected only if both are given.
	Arguments Hash `json:"arguments,omitempty,string"`
	Result    Hash `json:"result,omitempty,string"`
	Waits     bool `json:"waits,omitempty"`
}

// Round is one iteration of a run, with the answer that the run got when it reported it.
type Round struct {
	Score float64 `json:"score"`
	// Stop is "target_score" or "max_rounds" once the run should go no further.
	Stop    string `json:"stop,omitempty"`
	Warning string `json:"warning,omitempty"`
}
