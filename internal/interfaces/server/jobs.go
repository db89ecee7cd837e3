package server

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"
)

// Job is periodic work. It runs when the server starts, and again a period
// after each run has ended. A failure is logged, and the job goes on. Every
// replica runs it, so what must happen once has to be decided inside a write.
type Job struct {
	Name   string
	Period time.Duration
	// Run must return soon after its context ends.
	Run func(context.Context) error
}

// Every adds a job to the server's list.
func (s *Server) Every(job Job) { s.jobs = append(s.jobs, job) }

// startJobs gives each job a goroutine, so that a slow one delays no other.
func (s *Server) startJobs(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, job := range s.jobs {
		running.Go(func() { s.repeat(ctx, job) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func (s *Server) repeat(ctx context.Context, job Job) {
	failure := "" // an error that repeats is logged once
	for {
		err := job.runOnce(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && err.Error() != failure:
			failure = err.Error()
			s.Log.Error("a job failed, and will be tried again", "job", job.Name, "error", err)
		case err == nil && failure != "":
			failure = ""
			s.Log.Info("a job works again", "job", job.Name)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(job.Period):
		}
	}
}

// runOnce keeps a job's panic from ending the requests under way.
func (job Job) runOnce(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v\n%s", cause, debug.Stack())
		}
	}()
	return job.Run(ctx)
}
