package table

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/rules/statement"
	"github.com/gasto-dev/gasto/internal/spend"
)

// trait is a value by which a row is recognized after its key has changed.
type trait int

const (
	traitID trait = iota
	traitRun
	traitAgent
	traitProject
	traitUser
	traitAttributes
	traitModel
	traitCost
	traitInput
	traitOutput
	traitCount

	firstAmountTrait = traitCost
)

// Fingerprint has hashes of an import's rows: just enough to compare them with another import's.
type Fingerprint struct {
	// First and Last are the times of the earliest and latest rows.
	First, Last spend.Instant

	rows []hashedRow
	// has says which traits at least one row has. hasSeconds says that at least one time has seconds.
	has        [traitCount]bool
	hasSeconds bool
	// model and modelHash cache the latest row's model, since the next row usually has the same.
	model     string
	modelHash uint32
}

// hashedRow is a row as hashes. A trait that the row lacks is zero.
type hashedRow struct {
	key, content uint64
	at           spend.Instant
	traits       [traitCount]uint32
}

// Add adds a row.
func (o *Fingerprint) Add(s *spend.Sighting) {
	if s.Key == "" {
		return
	}
	r := hashedRow{key: xxh3.HashString(s.Key), content: contentHash(s), at: s.At}
	if s.Kind == spend.Single {
		r.traits[traitID] = textHash(s.Key)
	}
	if s.Run.ID != s.Key && s.Kind != spend.Statement {
		r.traits[traitRun] = textHash(s.Run.ID)
	}
	r.traits[traitAgent] = textHash(s.Labels[spend.Agent])
	r.traits[traitProject] = textHash(s.Labels[spend.Project])
	r.traits[traitUser] = textHash(s.Labels[spend.User])
	r.traits[traitAttributes] = textHash(s.Labels[spend.Attributes])
	if model := s.Labels[spend.Model]; model != o.model {
		o.model = model
		o.modelHash = textHash(statement.Model(model))
	}
	r.traits[traitModel] = o.modelHash
	if s.Billed != nil {
		r.traits[traitCost] = numberHash(int64(*s.Billed))
	}
	r.traits[traitInput] = numberHash(s.Usage.Input)
	r.traits[traitOutput] = numberHash(s.Usage.Output)

	for t, hash := range r.traits {
		o.has[t] = o.has[t] || hash != 0
	}
	o.hasSeconds = o.hasSeconds || s.At != s.At.Truncate(time.Minute)
	o.First = spend.Earliest(o.First, s.At)
	o.Last = max(o.Last, s.At)
	o.rows = append(o.rows, r)
}

func textHash(text string) uint32 {
	if text == "" {
		return 0
	}
	return uint32(xxh3.HashString(strings.ToLower(text))) | 1
}

func numberHash(n int64) uint32 {
	if n == 0 {
		return 0
	}
	return uint32(xxh3.HashStringSeed("", uint64(n))) | 1
}

// contentHash covers every value that would remain in a row's call or run if a new
// version of the row only overwrote it.
func contentHash(s *spend.Sighting) uint64 {
	text := binary.AppendVarint(make([]byte, 0, 256), int64(s.At))
	u := &s.Usage
	for _, n := range [...]int64{u.Input, u.CacheRead, u.CacheWrite(), u.Output, int64(s.Kind)} {
		text = binary.AppendVarint(text, n)
	}
	if s.Billed != nil {
		text = binary.AppendVarint(text, int64(*s.Billed))
	}
	for _, name := range &s.Labels {
		text = append(text, name...)
		text = append(text, 0)
	}
	return xxh3.Hash(append(text, s.Run.ID...))
}
