package price

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// name is a parsed model id.
type name struct {
	full string // in lower case, without a context marker such as [1m]
	id   string // full, without a vendor's path or the front of an ARN
	bare string // the canonical spelling
	date string // of the snapshot, in eight digits, if the id has one

	bedrock bool
	region  string // of a Bedrock inference profile
}

const globalRegion = "global"

var (
	// The catalogue's own ids say "regional" for every region but the global one.
	bedrockRegions = []string{globalRegion, "regional", "us", "us-gov", "eu", "apac", "au", "jp", "in", "ca"}
	bedrockVendors = []string{
		"ai21", "amazon", "anthropic", "cohere", "deepseek", "google", "meta", "minimax", "mistral",
		"moonshot", "moonshotai", "nvidia", "openai", "qwen", "stability", "twelvelabs", "writer", "xai", "zai",
	}
)

// Canonical returns one spelling for a model, whichever source names it: in
// lower case, and without region, vendor, date, revision or context marker.
func Canonical(model string) string { return parseName(model).bare }

func parseName(model string) name {
	full := strings.ToLower(strings.TrimSpace(model))
	if i := strings.IndexByte(full, '['); i > 0 && strings.HasSuffix(full, "]") {
		full = full[:i]
	}
	if strings.Contains(full, "%") { // escaped, as in the path of a request
		full = strings.ReplaceAll(full, "%2f", "/")
		full = strings.ReplaceAll(full, "%3a", ":")
	}
	n := name{
		full:    full,
		id:      full[strings.LastIndexAny(full, "/,")+1:],
		bedrock: strings.HasPrefix(full, "arn:"),
	}

	rest := cutMaker(n.id)
	if region, after, ok := strings.Cut(rest, "."); ok && slices.Contains(bedrockRegions, region) {
		n.bedrock = true
		n.region = region
		rest = after
	}
	if vendor, after, ok := strings.Cut(rest, "."); ok && slices.Contains(bedrockVendors, vendor) {
		n.bedrock = true
		rest = after
	}
	rest, n.date, _ = strings.Cut(rest, "@")
	rest = cutRevision(rest, n.bedrock)
	for _, form := range [...]string{"-########", "-####-##-##"} {
		if i := len(rest) - len(form); i > 0 && fits(rest[i:], form) {
			n.date = strings.ReplaceAll(rest[i:], "-", "")
			rest = rest[:i]
		}
	}
	if isClaude(rest) {
		rest = strings.ReplaceAll(rest, ".", "-")  // other sellers write versions with dots
		rest = strings.TrimSuffix(rest, "-latest") // these two endings are Anthropic's aliases
		rest = strings.TrimSuffix(rest, "-0")
		rest = familyFirst(rest)
	}
	n.bare = rest
	return n
}

// cutMaker removes the maker that some proxies write before a model, as in
// anthropic--claude-4.6-sonnet and openai:gpt-5.
func cutMaker(id string) string {
	for _, separator := range [...]string{"--", ":"} {
		if maker, model, ok := strings.Cut(id, separator); ok && slices.Contains(bedrockVendors, maker) {
			return model
		}
	}
	return id
}

var versionFirst = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^claude-([4-9](?:-\d\d?)?)-([a-z]+)`)
})

// familyFirst turns claude-4-6-sonnet into claude-sonnet-4-6. Anthropic has put
// the family first since version 4, and some resellers have not.
func familyFirst(bare string) string {
	if rest := bare[len("claude"):]; len(rest) < 2 || rest[1] < '4' || rest[1] > '9' {
		return bare
	}
	return strings.TrimSuffix(versionFirst().ReplaceAllString(bare, "claude-$2-$1"), "-0")
}

// cutRevision removes Bedrock's -v1:0. A later revision is kept, because it is another model with another price.
// That is not so for Claude's revisions.
func cutRevision(id string, bedrock bool) string {
	i := strings.LastIndex(id, "-v")
	if i < 0 {
		return id
	}
	revision, _, hasMinor := strings.Cut(id[i:], ":")
	switch {
	case !fits(revision, "-v#"), !bedrock && !hasMinor && !isClaude(id[:i]):
		return id
	case revision == "-v1" || isClaude(id[:i]):
		return id[:i]
	default:
		return id[:i+len(revision)]
	}
}

// fits reports whether text has the given form, in which # is any digit.
func fits(text, form string) bool {
	if len(text) != len(form) {
		return false
	}
	for i := range len(form) {
		if form[i] == '#' && !isDigit(text[i]) || form[i] != '#' && form[i] != text[i] {
			return false
		}
	}
	return true
}

func isClaude(bare string) bool { return strings.HasPrefix(bare, "claude-") }
func isDigit(c byte) bool       { return '0' <= c && c <= '9' }
func isLetter(c byte) bool      { return 'a' <= c && c <= 'z' }

// sameRegionPrice reports whether both ids are global or both are regional. Bedrock prices the two differently.
func (n name) sameRegionPrice(other name) bool {
	return (n.region == globalRegion) == (other.region == globalRegion)
}

// covers reports whether a name that the user wrote applies to the model of a call. A plain name applies to every
// spelling. A Bedrock id or a date narrows it.
func (n name) covers(call name) bool {
	return n.bare == call.bare &&
		(!n.bedrock || call.bedrock && n.sameRegionPrice(call)) &&
		(n.date == "" || call.date == "" || n.date == call.date)
}
