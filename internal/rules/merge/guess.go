package merge

import "github.com/gasto-dev/gasto/internal/spend"

// IsGuess reports whether a gateway had to estimate a call's counts, as after
// a crash. Such a sighting may share neither ids nor counts with the true one.
func IsGuess(s *spend.Sighting) bool { return s.Source == spend.Gateway && s.Quality == spend.Guessed }

// corrects reports whether one sighting is a guess at the call that the other
// knows: the same client and model, at about that time, with a prompt of about
// that size. A guess is made from bytes, and so is right within a few times.
func corrects(a, b *spend.Sighting) bool {
	const most, slack = 3, 16_000
	guess, known := a, b
	if IsGuess(b) {
		guess, known = b, a
	}
	if !IsGuess(guess) || known.Kind != spend.Single || fromCodingClient(guess) != fromCodingClient(known) || !mayTellOf(known, guess) {
		return false
	}
	sizes := [...]int64{guess.Usage.Prompt(), known.Usage.Prompt()}
	return max(sizes[0], sizes[1]) <= most*min(sizes[0], sizes[1])+slack && sameModel(guess, known)
}

// mayTellOf reports whether a sighting's source and time allow it to be of the
// request that a guess is of.
func mayTellOf(known, guess *spend.Sighting) bool {
	asked := guess.Start()
	switch {
	case known.Source == spend.Gateway:
		return false
	case known.Source == spend.Import: // a row may be dated by its call's start, in whole seconds
		return timesFit(known, guess)
	case known.At < asked || !near(guess, known):
		return false
	case known.Span != nil: // a later one is the caller's next try, which the provider bills as well
		return known.Start().Sub(asked).Abs() <= uncountedSlack
	}
	return true
}

// bypassedGateway holds for a report to the API without the provider's ids. A
// program adds those where the gateway sees its call too.
func bypassedGateway(s *spend.Sighting) bool {
	return s.Source == spend.API && s.RequestID == "" && s.ResponseID == ""
}
