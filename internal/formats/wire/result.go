package wire

import (
	"strconv"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Reply reads an upstream's answer as it passes.
type Reply interface {
	// Feed takes the next piece of the decoded body and returns what to pass
	// on, which is good until the next Feed. It keeps no hold on chunk.
	Feed(chunk []byte) (forward []byte)
	// End says that the body is over, and returns what is still to pass on.
	End() (forward []byte)
	// Ending reports whether the final event, or the end of a whole answer, has
	// been fed. Result is then complete. It stays true, and it never comes for
	// an error status or a cut stream.
	Ending() bool
	// Result returns what is known so far.
	Result() Result
}

// Result is what a reply says about its call.
type Result struct {
	RequestID, ResponseID string
	// Model is the one that served, or else the one asked for.
	Model string

	// Charged is false where the provider bills nothing: an error status, or an
	// error event before any work. Usage is then zero.
	Charged bool
	// Usage includes web searches and images.
	Usage   spend.Usage
	Quality spend.Quality
	Service spend.Service
	// Billed is the amount that the provider gives, or nil.
	Billed *spend.Money
	// Extra are the steps that are billed beside Usage.
	Extra []Step

	// Shape is the request's, with the answer's Uses, Answer and CacheMiss.
	Shape spend.Shape
	// Failed says that an error event came after a good status.
	Failed bool
}

// Step is work inside one request that is billed as a call of its own: a
// compaction, an advisor's turn, a declined attempt or the drawing of images.
type Step struct {
	Purpose string
	Model   string // empty for the message's own
	Usage   spend.Usage
	// Service is what holds for this step beside the request's own service.
	Service spend.Service
	// Unexplained says that it was declined before any output, and that its category
	// was not given. It is then free, which is a lower bound.
	Unexplained bool `json:",omitempty"`
}

// The purposes that only steps have.
const (
	PurposeDeclined = "declined"
	PurposeImage    = "image_generation"
)

// Sighting returns the i-th extra step as a call of its own, under ids derived
// from those of the request that held it.
func (st Step) Sighting(request *spend.Sighting, i int) *spend.Sighting {
	step := *request
	for _, id := range [...]*string{&step.Key, &step.Alias, &step.RequestID, &step.ResponseID} {
		if *id != "" {
			*id += "#" + strconv.Itoa(i+1)
		}
	}
	step.Usage = st.Usage
	step.Shape = spend.Shape{}
	step.Quality = spend.Final
	if st.Unexplained && request.Source != spend.Gateway { // which sees every category that there is
		step.Quality = spend.Partial
	}
	step.Billed, step.ClientEstimate = nil, nil
	step.Labels[spend.Purpose] = st.Purpose

	// A step is served where and how its request is, but has its own counts.
	shared := request.Service
	shared.Looped = false
	shared.Declined = false
	shared.DeclineBilled = false
	shared.Unknown = ""
	if st.Model != "" && st.Model != step.Labels[spend.Model] {
		step.Labels[spend.Model], shared.Fast = st.Model, false
	}
	if st.Purpose == PurposeImage && shared.Tier != "batch" {
		shared.Tier = "" // image models have no other tiers
	}
	step.Service = shared.Or(st.Service)
	return &step
}
