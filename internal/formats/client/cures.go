package client

// Cures has the advice for each finding, in a client's own terms.
type Cures struct{}
