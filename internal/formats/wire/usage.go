package wire

import (
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Usage is all that a provider's usage object says.
type Usage struct {
	Counts  spend.Usage
	Service spend.Service
	// Billed is the amount that the provider gives, or nil.
	Billed *spend.Money
	// Extra are the steps that are billed beside Counts.
	Extra []Step
	// Model is the fallback model that served the call after another declined, if any.
	Model string
}

// SetTier is Service.SetTier. It does not allocate for the usual names, which
// every line of a log and every event of a stream may repeat.
func SetTier(service *spend.Service, name []byte) {
	switch string(name) {
	case "standard", "default", "ON_DEMAND":
		service.Tier = ""
	default:
		service.SetTier(string(name))
	}
}

// SetSpeed records the speed field of Claude's usage.
func SetSpeed(service *spend.Service, speed []byte) {
	service.Fast = string(speed) == "fast"
	if !service.Fast && len(speed) > 0 && string(speed) != "standard" {
		service.NoteUnknown("speed " + string(speed))
	}
}

// SetRegion records the inference_geo field of Claude's usage.
func SetRegion(service *spend.Service, region []byte) {
	service.USOnly = string(region) == "us"
	switch string(region) {
	case "", "us", "global", "not_available":
	default:
		service.NoteUnknown("region " + string(region))
	}
}

// NoteUnknownField reads the value of a usage field that gasto does not know,
// and records the field's name in service. An empty or zero value is ignored,
// since providers send every field with every call.
func NoteUnknownField(service *spend.Service, parent string, key []byte, s *jsonscan.Scanner) {
	if hasNonZero(s) {
		service.NoteUnknown("field " + parent + "." + string(key))
	}
}

// hasNonZero reports whether the next value has anything but zeros, nulls,
// false and empty strings.
func hasNonZero(s *jsonscan.Scanner) (found bool) {
	var members jsonscan.Members
	switch s.Peek() {
	case jsonscan.Object:
		members = s.Object()
	case jsonscan.Array:
		members = s.Array()
	default:
		raw := s.Raw()
		return !Empty(raw) && string(raw) != "false" && string(raw) != "0" && string(raw) != "0.0"
	}
	for members.Next() {
		found = hasNonZero(s) || found
	}
	return found
}

// Media counts tokens by modality, other than text.
type Media struct{ Audio, Image, Video int64 }

// Sum returns the tokens of all modalities.
func (m Media) Sum() int64 { return m.Audio + m.Image + m.Video }

// Plus returns the sum.
func (m Media) Plus(other Media) Media {
	return Media{m.Audio + other.Audio, m.Image + other.Image, m.Video + other.Video}
}

// SetMedia records the tokens of each modality in usage. The prompt counts include
// the cached ones. Any that exceed the uncached input must have been cached too,
// although not every provider says so.
func SetMedia(usage *spend.Usage, prompt, cached, output Media) {
	if prompt.Plus(cached).Plus(output) == (Media{}) {
		return
	}
	room := usage.Input - usage.Count(spend.RetrievedInput)
	split := func(inputUnit, cacheUnit spend.Unit, sent, read int64) {
		uncached := min(max(sent-read, 0), room)
		room -= uncached
		usage.Set(inputUnit, uncached)
		usage.Set(cacheUnit, min(max(read, sent-uncached), usage.CacheRead))
	}
	split(spend.AudioInput, spend.AudioCacheRead, prompt.Audio, cached.Audio)
	split(spend.ImageInput, spend.ImageCacheRead, prompt.Image, cached.Image)
	split(spend.VideoInput, spend.VideoCacheRead, prompt.Video, cached.Video)
	usage.Set(spend.AudioOutput, output.Audio)
	usage.Set(spend.ImageOutput, output.Image)
	usage.Set(spend.VideoOutput, output.Video)
}
