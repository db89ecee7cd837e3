package spend

// RequestGroup is a group of requests in a provider's batch that have the same worst case.
type RequestGroup struct {
	Count   int64
	Model   string
	Service Service
	// Expected and Worst are the usage of each request. If a request could use more
	// than Worst, Unbounded says why.
	Expected, Worst Usage
	Unbounded       string `json:",omitempty"`
	// UnknownModel says that Model is a deployment whose model only the results will show.
	UnknownModel bool `json:",omitempty"`
}
