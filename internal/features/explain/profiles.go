package explain

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/gasto-dev/gasto/internal/rules/diagnose"
	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

const (
	// profilesPerCache is how many runs' profiles share a memo. A memo for each would
	// take longer to write than most runs take to examine.
	profilesPerCache = 128
	// maxExaminers is as many as one reader of the database can keep busy.
	maxExaminers = 4
)

// profileCache is the profiles of runs whose rows are near each other, by row.
type profileCache map[int64]cachedProfile

// cachedProfile is a profile without its subject, and what it was made from.
type cachedProfile struct {
	Revision int64
	Place    diagnose.Place
	Profile  diagnose.Profile
}

// diagnoseAll examines the runs that the shelves do not hold as they now are.
func (x *examination) diagnoseAll(patients []*runToDiagnose) (*diagnose.Diagnosis, error) {
	x.examined = len(patients)
	// Forks come last, so that their origins need not be examined twice.
	var originals, forks []*runToDiagnose
	for _, p := range patients {
		if p.run.Origin.ID == "" {
			originals = append(originals, p)
		} else {
			forks = append(forks, p)
		}
	}
	if err := x.profileAll(originals); err != nil {
		return nil, err
	}
	for _, p := range originals {
		x.startups[p.run.RunKey] = p.profile.Startup
	}
	if err := x.profileAll(forks); err != nil {
		return nil, err
	}
	for number := range x.changedCaches {
		if err := x.keep(x.profileCacheKey(number), x.profileCaches[number]); err != nil {
			return nil, err
		}
	}

	profiles := make([]*diagnose.Profile, len(patients))
	for i, p := range patients {
		profiles[i] = p.profile
	}
	return diagnose.Diagnose(profiles), nil
}

// profileAll gives each patient its profile, and shelves those of whole runs.
func (x *examination) profileAll(patients []*runToDiagnose) error {
	var unknown []*runToDiagnose
	for _, p := range patients {
		s, err := x.profileCacheOf(p.run)
		if err != nil {
			return err
		}
		if p.subject, err = x.subjectOf(p.run); err != nil {
			return err
		}
		if kept, ok := s[p.run.RowID]; ok && p.counts == nil && kept.Revision == p.run.Revision && kept.Place == p.subject.Place() {
			p.profile, kept.Profile.Subject = &kept.Profile, p.subject
		} else {
			unknown = append(unknown, p)
		}
	}
	if err := x.examineAll(unknown); err != nil {
		return err
	}
	for _, p := range unknown {
		if number := p.run.RowID / profilesPerCache; p.counts == nil {
			kept := cachedProfile{p.run.Revision, p.subject.Place(), *p.profile}
			kept.Profile.Subject = nil
			x.profileCaches[number][p.run.RowID], x.changedCaches[number] = kept, true
		}
	}
	return nil
}

func (x *examination) profileCacheKey(number int64) store.Memo {
	return x.memo(fmt.Sprint("profiles/", number))
}

// profileCacheOf returns a run's shelf.
func (x *examination) profileCacheOf(run *store.Run) (profileCache, error) {
	number := run.RowID / profilesPerCache
	if s := x.profileCaches[number]; s != nil {
		return s, nil
	}
	s := profileCache{}
	known, err := x.Tx.Recall(x.profileCacheKey(number), &s)
	if !known {
		clear(s)
	}
	x.profileCaches[number] = s
	return s, err
}

// examineAll profiles runs on several cores, with a few in memory at a time.
func (x *examination) examineAll(patients []*runToDiagnose) error {
	type job struct {
		*runToDiagnose
		packed store.PackedCalls
	}
	errs := make([]error, min(runtime.GOMAXPROCS(0), maxExaminers, len(patients)))
	jobs := make(chan job, 4*len(errs))
	var examiners sync.WaitGroup
	for i := range errs {
		examiners.Go(func() {
			e := x.newExaminer()
			for j := range jobs {
				if errs[i] == nil {
					j.profile, errs[i] = e.examine(j.runToDiagnose, j.packed)
				}
			}
		})
	}
	err := x.eachPacked(patients, func(p *runToDiagnose, packed store.PackedCalls) error {
		jobs <- job{p, packed}
		return nil
	})
	close(jobs)
	examiners.Wait()
	return errors.Join(append(errs, err)...)
}

func (x *examination) subjectOf(run *store.Run) (subject *diagnose.Subject, err error) {
	root, depth := x.Root(run)
	subject = &diagnose.Subject{Run: &run.Run, Root: root.RunKey, Depth: depth}
	if run.Origin.ID != "" {
		subject.Fork = &replay.Fork{}
		subject.Fork.Startup, err = x.startupOf(run.Origin)
	}
	return subject, err
}

// startupOf returns the size of the start-up prompt that a run hands to its forks.
func (x *examination) startupOf(key spend.RunKey) (int64, error) {
	if size, known := x.startups[key]; known {
		return size, nil
	}
	x.startups[key] = 0 // which also ends a circle of origins
	named, err := x.Tx.RunsNamed(x.Workspace, []string{key.ID})
	i := slices.IndexFunc(named, func(r *store.Run) bool { return r.RunKey == key })
	if err != nil || i < 0 {
		return 0, err
	}
	if origin := named[i].Origin; origin.ID != "" {
		x.startups[key], err = x.startupOf(origin)
		return x.startups[key], err
	}
	profile, err := x.examineWhole(x.newExaminer(), named[i])
	if err != nil {
		return 0, err
	}
	x.startups[key] = profile.Startup
	return profile.Startup, nil
}

// examiner takes runs from their pages to their profiles, on one goroutine.
type examiner struct {
	*diagnose.Examiner
	store.Unpacker
}

func (x *examination) newExaminer() *examiner {
	return &examiner{Examiner: diagnose.NewExaminer(x.book)}
}

func (e *examiner) examine(p *runToDiagnose, packed store.PackedCalls) (*diagnose.Profile, error) {
	calls, err := e.Unpack(packed)
	if err != nil {
		return nil, err
	}
	return e.Examine(p.subject, calls, p.counts), nil
}

// examineWhole profiles one run, with all its calls.
func (x *examination) examineWhole(e *examiner, run *store.Run) (*diagnose.Profile, error) {
	subject, err := x.subjectOf(run)
	if err != nil {
		return nil, err
	}
	packed, err := x.Tx.PackedCalls(run)
	if err != nil {
		return nil, err
	}
	return e.examine(&runToDiagnose{subject: subject}, packed)
}
