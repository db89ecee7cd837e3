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

// identities gives each row a key that outlasts a spreadsheet. So a key holds
// nothing of the file's name, order or spelling, nor seconds or exact dollars,
// which a spreadsheet rounds away. It counts the rows that were alike so far.
type identities map[uint64]uint32

// identify sets a sighting's kind, key and run. written is the row's time with
// no zone assumed, and n its counts as written, so that neither changes
// with the options of an import.
func (seen identities) identify(s *spend.Sighting, r *row, written time.Time, n *counts) error {
	for _, f := range [...]field{callID, runID} {
		if isRounded(r.cells[f]) {
			return r.bad(f, fmt.Errorf("was rounded by a spreadsheet; save the column %s as text", r.from[f].name))
		}
	}
	id := identifier(r.cells[callID])
	run := identifier(r.cells[runID])
	minute := written.UTC().Format("20060102T1504")
	s.Session = run
	switch {
	case isDigits(id):
		// Numbers start again in each run or export, and name no call by themselves.
		s.Key = cmp.Or(run, minute) + "#" + id
	case id != "":
		s.Key = id
		if strings.HasPrefix(id, "req_") {
			s.RequestID = id
		} else if answer := cmp.Or(name(r.cells[responseID]), id); isResponseID(answer) {
			s.ResponseID = answer
		}
	case run != "":
		s.Kind, s.Key = spend.Summed, seen.next(minute, s.Labels[spend.Model], run)
	default:
		amounts := fmt.Sprint(max(n[input], n[uncached], n[prompt]), n[output])
		if s.Usage.Tokens() == 0 && s.Billed != nil {
			amounts = s.Billed.String()
		}
		s.Kind, s.Key = spend.Summed, seen.next(minute, s.Labels[spend.Model],
			strings.ToLower(s.Labels[spend.Agent]), strings.ToLower(s.Labels[spend.Project]), amounts)
	}
	s.Run.ID = cmp.Or(run, s.Key)
	return nil
}

// isResponseID reports whether a provider gave an id to its answer. A proxy
// makes up ids like OpenAI's, from a UUID, for the answers of other providers.
func isResponseID(id string) bool {
	const uuidHyphens = 4
	if rest, ok := strings.CutPrefix(id, "chatcmpl-"); ok {
		return strings.Count(rest, "-") != uuidHyphens
	}
	return strings.HasPrefix(id, "msg_") || strings.HasPrefix(id, "resp_") || strings.HasPrefix(id, "gen-")
}

// next returns the key of one more row with these parts.
func (seen identities) next(parts ...string) string {
	hash := xxh3.HashString(strings.Join(parts, "\x00"))
	seen[hash]++
	return fmt.Sprintf("%016x-%d", hash, seen[hash])
}

// identifier reads an id. A spreadsheet saves 007 as 7, and pandas as 7.0.
func identifier(text string) string {
	if number := strings.TrimSuffix(text, ".0"); isDigits(number) {
		text = cmp.Or(strings.TrimLeft(number, "0"), "0")
	}
	return name(text)
}

// isRounded reports whether an id reads like 1.23457E+18, as many others then do.
func isRounded(text string) bool {
	if !strings.Contains(text, "+") {
		return false
	}
	_, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return err == nil
}
