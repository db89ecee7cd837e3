package export

import (
	"io"
	"time"

	"github.com/gasto-dev/gasto/internal/interfaces/server"
	"github.com/gasto-dev/gasto/internal/rules/access"
)

// period is how often the feed is drained and EMF lines are written.
const period = 100 * time.Millisecond

// Mount adds /metrics to a server. If lines is not nil, the server also writes EMF
// lines to it. The options must have passed Check.
func Mount(s *server.Server, o Options, lines io.Writer) {
	f := &feed{}
	s.Meter.Watch(f.enqueue)
	s.Every(server.Job{Name: "metrics", Period: period, Run: f.run})

	p := &prometheus{Options: o, server: s, feed: f, scraping: make(chan struct{}, 1), durations: workspaces[histogram]{}}
	f.sinks = append(f.sinks, p.observe)
	s.Handle(server.Route{Pattern: "GET /metrics", Need: access.Read, Handler: p})
	if lines == nil {
		return
	}
	e := &emf{Options: o, out: lines, series: workspaces[struct{}]{}}
	f.sinks = append(f.sinks, e.observe)
	s.Every(server.Job{Name: "emf", Period: period, Run: e.flush})
	s.AtClose(f.run)
	s.AtClose(e.flush)
}
