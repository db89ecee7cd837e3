package price

import (
	"math/bits"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// unit is something that has a rate. The basic units come first, and then each spend.Unit.
type unit uint8

const (
	input unit = iota
	cacheRead
	cacheWrite5m
	cacheWrite1h
	output
	webSearch
	image
	request
	firstDetail

	unitCount = firstDetail + unit(spend.UnknownCalls)

	audioInput      = firstDetail + unit(spend.AudioInput)
	imageInput      = firstDetail + unit(spend.ImageInput)
	videoInput      = firstDetail + unit(spend.VideoInput)
	retrievedInput  = firstDetail + unit(spend.RetrievedInput)
	audioCacheRead  = firstDetail + unit(spend.AudioCacheRead)
	imageCacheRead  = firstDetail + unit(spend.ImageCacheRead)
	videoCacheRead  = firstDetail + unit(spend.VideoCacheRead)
	cacheWrite12h   = firstDetail + unit(spend.CacheWrite12h)
	audioOutput     = firstDetail + unit(spend.AudioOutput)
	imageOutput     = firstDetail + unit(spend.ImageOutput)
	videoOutput     = firstDetail + unit(spend.VideoOutput)
	reasoningOutput = firstDetail + unit(spend.ReasoningOutput)
	citationOutput  = firstDetail + unit(spend.CitationOutput)
	fileSearch      = firstDetail + unit(spend.FileSearches)
	container       = firstDetail + unit(spend.Containers)
	audioSecond     = firstDetail + unit(spend.AudioSeconds)
	character       = firstDetail + unit(spend.Characters)
	page            = firstDetail + unit(spend.Pages)
	annotatedPage   = firstDetail + unit(spend.AnnotatedPages)
	textMessage     = firstDetail + unit(spend.TextMessages)
)

// units is a set of units, with a bit for each.
type units uint64

const (
	allUnits   units = 1<<unitCount - 1
	basicUnits units = 1<<firstDetail - 1
	cacheUnits units = 1<<cacheRead | 1<<cacheWrite5m | 1<<cacheWrite1h
	// partUnits are the kinds of tokens, such as audio, that are counted within a basic unit.
	partUnits  units = 1<<fileSearch - 1<<firstDetail
	tokenUnits       = 1<<input | cacheUnits | 1<<output | partUnits
	// measureUnits are the units that some models are priced by instead of tokens.
	measureUnits units = 1<<image | 1<<audioSecond | 1<<character | 1<<page | 1<<annotatedPage | 1<<textMessage
)

func (s units) has(u unit) bool { return s&(1<<u) != 0 }

func (s units) each(yield func(unit) bool) {
	for s != 0 {
		lowest := unit(bits.TrailingZeros64(uint64(s)))
		if !yield(lowest) {
			return
		}
		s &= s - 1
	}
}

// unitsUsed returns the units of which a usage has any.
func unitsUsed(usage *spend.Usage) (used units) {
	if usage.Detail != "" {
		plain, counts := usage.Split()
		for u, count := range counts[:spend.UnknownCalls] {
			if count != 0 {
				used |= 1 << (firstDetail + unit(u))
			}
		}
		return used | unitsUsed(&plain)
	}
	counts := [...]int64{
		input: usage.Input, cacheRead: usage.CacheRead, cacheWrite5m: usage.CacheWrite5m,
		cacheWrite1h: usage.CacheWrite1h, output: usage.Output, webSearch: usage.WebSearches, image: usage.Images,
	}
	for u, count := range &counts {
		if count != 0 {
			used |= 1 << u
		}
	}
	return used
}

// whole returns the basic unit that one of partUnits is counted within.
func (u unit) whole() unit {
	switch {
	case u <= retrievedInput:
		return input
	case u <= videoCacheRead:
		return cacheRead
	case u == cacheWrite12h:
		return cacheWrite5m
	default:
		return output
	}
}

// per returns how many of the unit its rate is for.
func (u unit) per() int64 {
	switch {
	case tokenUnits.has(u) || u == character:
		return million
	case u == image || u == container:
		return 1
	case u == audioSecond:
		return 3600
	default:
		return 1000
	}
}

var basicUnitNames = [firstDetail]string{
	"input", "cache_read", "cache_write", "cache_write_1h", "output", "web_searches", "image", "requests",
}

// String returns the name of the unit's rate in gasto.toml.
func (u unit) String() string {
	switch {
	case u < firstDetail:
		return basicUnitNames[u]
	case u == audioSecond:
		return "audio_hour"
	case u == container:
		return "container"
	default:
		return strings.TrimSuffix(spend.Unit(u-firstDetail).String(), "_tokens")
	}
}

// RateName describes a rate that a user can set.
type RateName struct {
	Name string
	Per  string // such as "a million tokens"
}

// RateNames lists every rate.
func RateNames() (names []RateName) {
	for _, u := range listedUnits() {
		names = append(names, u.describe())
	}
	return names
}

// listedUnits returns the units in the order in which people expect them.
func listedUnits() []unit {
	listed := []unit{input, output}
	for u := range (allUnits &^ (1<<input | 1<<output)).each {
		listed = append(listed, u)
	}
	return listed
}

func (u unit) describe() RateName {
	per := map[int64]string{1: "one", 1000: "a thousand", 3600: "an hour", million: "a million"}[u.per()]
	if tokenUnits.has(u) {
		per += " tokens"
	}
	return RateName{u.String(), per}
}

func unitNamed(name string) (unit, bool) {
	for u := range unitCount {
		if u.String() == name {
			return u, true
		}
	}
	return 0, false
}
