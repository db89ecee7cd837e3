package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// manyLogs is the number from which a scan takes too long to repeat at every step of an agent.
	manyLogs = 500
	// scanPeriod is the longest time between two scans. It bounds how late any call is counted.
	scanPeriod = 30 * time.Second
	// activeLogs is how many of the most recently changed logs are read between scans.
	activeLogs = 32
)

// scan describes a pass over all logs. Until the next scan, it is enough to read its active logs.
type scan struct {
	Began  spend.Instant
	Places []string // those that existed
	Logs   int
	// Active has the logs that changed last, and whatever could not be read.
	Active []string
}

// scanAll reads all logs. It calls beforeFolder, if that is set, before it lists each folder.
func scanAll(
	ctx context.Context, m *meter.Meter, places []Place, options Options, beforeFolder func(string),
) (Result, scan, error) {
	s := scan{Began: m.Now(), Places: existingPaths(places)}
	f := finder{beforeFolder: beforeFolder}
	result, err := readFound(ctx, m, &f, places, options)
	if err != nil {
		return result, scan{}, err
	}
	s.Logs = len(f.files)
	slices.SortFunc(f.files, func(a, b foundFile) int {
		return cmp.Compare(b.stamp.ModifiedNanos, a.stamp.ModifiedNanos)
	})
	for _, log := range f.files[:min(s.Logs, activeLogs)] {
		s.Active = append(s.Active, log.path)
	}
	for _, problem := range result.Unreadable {
		s.Active = append(s.Active, problem.Path)
	}
	return result, s, nil
}

// isCurrent reports whether the next scan can wait.
func (s scan) isCurrent(now spend.Instant, period time.Duration, places []Place) bool {
	inPeriod := now >= s.Began && now < s.Began.Add(period)
	savesTime := s.Logs >= manyLogs && len(s.Active) < manyLogs
	return savesTime && inPeriod && slices.Equal(s.Places, existingPaths(places))
}

func existingPaths(places []Place) (paths []string) {
	for _, place := range places {
		if _, err := os.Stat(place.Path); err == nil {
			paths = append(paths, place.Path)
		}
	}
	return paths
}

// readPaths is Read for some of the files and folders in the places.
func readPaths(ctx context.Context, m *meter.Meter, places []Place, paths []string, options Options) (Result, error) {
	logs, problems := findAmong(options.clients(), places, paths)
	found := make([]string, len(logs))
	for i, log := range logs {
		found[i] = log.path
	}
	cursors, err := m.CursorsOf(ctx, found)
	if err != nil {
		return Result{}, err
	}
	p := &pass{meter: m, options: options, cursors: cursors, result: Result{Unreadable: problems, Partial: true}}
	err = p.run(ctx, logs)
	return p.result, err
}

// ReadSession is Read for the commands that a client runs at every step of a session. It always
// reads the session's own files and folders, even if they are in none of the places. Where there are
// many logs, it reads only the active ones of the others, and all of them once in every scanPeriod.
func ReadSession(ctx context.Context, m *meter.Meter, places, own []Place, options Options) (Result, error) {
	var paths []string
	var elsewhere []Place
	for _, log := range own {
		paths = append(paths, log.Path)
		if !slices.ContainsFunc(places, func(p Place) bool { return p.holds(log.Path) }) {
			elsewhere = append(elsewhere, log)
		}
	}
	all := slices.Concat(places, elsewhere)
	stored, err := m.LastScan(ctx)
	if err != nil {
		return Result{}, err
	}
	var last scan
	usable := !options.ScanAll && len(own) > 0 && json.Unmarshal([]byte(stored), &last) == nil
	if usable && last.isCurrent(m.Now(), scanPeriod, places) {
		return readPaths(ctx, m, all, append(paths, last.Active...), options)
	}

	// The scan is stored for all sessions, so it must not name this session's places.
	shared := existingPaths(places)
	result, last, err := scanAll(ctx, m, all, options, nil)
	if err != nil || last.Logs < manyLogs || options.ScanAll {
		return result, err
	}
	last.Places = shared
	if encoded, err := json.Marshal(last); err == nil {
		_ = m.SaveScan(ctx, string(encoded)) // without it, the next command only scans again
	}
	return result, nil
}
