package table

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/spend"
)

// keyCounter gives each row a key that stays the same when a spreadsheet saves the file
// again. So a key does not depend on the file's name, row order or letter case, nor on
// seconds or exact dollars, which a spreadsheet rounds. To tell equal rows apart, it
// counts how many have been seen, by their hash.
type keyCounter map[uint64]uint32

// identify sets a sighting's kind, key and run. written is the row's time without any
// assumed zone, and n is its counts as written, so that the key does not depend on the
// import's options.
func (seen keyCounter) identify(s *spend.Sighting, r *row, written time.Time, n *counts) error {
	for _, f := range [...]field{callID, runID} {
		if isRounded(r.cells[f]) {
			return r.cellError(f, fmt.Errorf("was rounded by a spreadsheet; save the column %s as text", r.from[f].name))
		}
	}
	id := normalizeID(r.cells[callID])
	run := normalizeID(r.cells[runID])
	minute := written.UTC().Format("20060102T1504")
	s.Session = run
	switch {
	case isDigits(id):
		// Numbering restarts in each run or export, so a number alone does not identify a call.
		s.Key = cmp.Or(run, minute) + "#" + id
	case id != "":
		s.Key = id
		if strings.HasPrefix(id, "req_") {
			s.RequestID = id
		} else if answer := cmp.Or(storableName(r.cells[responseID]), id); isResponseID(answer) {
			s.ResponseID = answer
		}
	case run != "":
		s.Kind = spend.Summed
		s.Key = seen.next(minute, s.Labels[spend.Model], run)
	default:
		amounts := fmt.Sprint(max(n[input], n[uncached], n[prompt]), n[output])
		if s.Usage.Tokens() == 0 && s.Billed != nil {
			amounts = s.Billed.String()
		}
		agent := strings.ToLower(s.Labels[spend.Agent])
		project := strings.ToLower(s.Labels[spend.Project])
		s.Kind = spend.Summed
		s.Key = seen.next(minute, s.Labels[spend.Model], agent, project, amounts)
	}
	s.Run.ID = cmp.Or(run, s.Key)
	return nil
}

// isResponseID reports whether an id is one that a provider gave to its response. For
// other providers' responses, a proxy makes up an id like OpenAI's from a UUID.
func isResponseID(id string) bool {
	const uuidHyphens = 4
	if rest, ok := strings.CutPrefix(id, "chatcmpl-"); ok {
		return strings.Count(rest, "-") != uuidHyphens
	}
	return strings.HasPrefix(id, "msg_") || strings.HasPrefix(id, "resp_") || strings.HasPrefix(id, "gen-")
}

// next returns a key for the next row that has these parts.
func (seen keyCounter) next(parts ...string) string {
	hash := xxh3.HashString(strings.Join(parts, "\x00"))
	seen[hash]++
	return fmt.Sprintf("%016x-%d", hash, seen[hash])
}

// normalizeID normalizes an id. A spreadsheet saves 007 as 7, and pandas saves it as 7.0.
func normalizeID(text string) string {
	if number := strings.TrimSuffix(text, ".0"); isDigits(number) {
		text = cmp.Or(strings.TrimLeft(number, "0"), "0")
	}
	return storableName(text)
}

// isRounded reports whether an id looks like 1.23457E+18. Many different ids round to the same such number.
func isRounded(text string) bool {
	if !strings.Contains(text, "+") {
		return false
	}
	_, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return err == nil
}
