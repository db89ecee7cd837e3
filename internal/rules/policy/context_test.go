package policy

import "testing"

// Waste from turns that no cache served would bring the first trim forward.
func TestAPromptTooShortToCacheGathersNoWaste(t *testing.T) {
	trimmer := Trimmer{Context: &Context{MaskAfter: 1}, Caching: Marked}
	for turn := range uncachedStep {
		trimmer.AddRequest(turn > 0)
		trimmer.AddAnswer(Turn{Bytes: 500, Maskable: 400, HasResults: turn > 0, CallsTool: true})
	}
	if trimmer.overdue != uncachedStep-1 || trimmer.waste != 0 {
		t.Errorf("%d turns are overdue with a waste of %g, want %d and 0", trimmer.overdue, trimmer.waste, uncachedStep-1)
	}
}
