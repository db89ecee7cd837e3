package otlp

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/spend"
)

// minRandomBytes is the length from which a random word is taken for a key.
const minRandomBytes = 20

// credential matches the forms that only a secret has.
var credential = regexp.MustCompile(strings.Join([]string{
	`://[^/\s]*@`,                                        // a URL with a login, which may be a token
	`^[^\s:/@]*:[^\s@]+@`,                                // user:password@host
	`/[^\s/@]+@(//|[\w.-]+:\d)`,                          // Oracle's user/password@host:port
	`://\S*[?#;]\S*=`,                                    // a URL's parameters, of which any may be a key
	`(?i:^jdbc:|\bbearer \S)`,                            // a connection string, or a header's value
	`^(?i:basic|token|apikey) \S+[A-Z0-9=]\S*$`,          // the same, but not a name such as "Basic Plan"
	`(^|\s)(--[\w-]*(password|token|secret|key)\s|-p)\S`, // a command's flag
	`(?i:(pass|pwd|secret|token|key|sig|signature|credential|auth)(word|wd|phrase|s)?["']?\s*[=:]\s*[^\s=:])`,
	`(?i:hooks\.slack\.com/|/webhooks?/)`, // the address is the key
	`-----BEGIN`,
	`eyJ[\w-]{8,}\.[\w-]`, // a JWT
	`\b(sk|pk|rk|gsk|xai|pplx|hf|r8|npm|pypi|glpat|gh[pousr]|github_pat|xox[a-z]|xapp|lsv2|whsec|gasto)[-_][\w-]*[\w]{12}`,
	`\bsk-[\w-]{16}`,
	`\b(AKIA|ASIA)[A-Z0-9]{16}|\bAIza[\w-]{20}|\bya29\.`,
}, "|"))

func isCredential(text string) bool {
	if unescaped, err := url.PathUnescape(text); err == nil {
		text = unescaped
	}
	// The pattern is slow, and most names are a few short words.
	suspect := strings.ContainsAny(text, "=:/ ") || strings.Contains(text, "sk-")
	for word := range strings.SplitSeq(text, "-") {
		suspect = suspect || len(word) >= 12
	}
	return suspect && credential.MatchString(text)
}

// looksRandom reports whether text has a long word of letters and digits in no
// order, as a key without a known prefix has.
func looksRandom(text string) bool {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '+' && r != '/' }) {
		changes := 0
		for i := 1; i < len(word); i++ {
			if classOf(word[i]) != classOf(word[i-1]) {
				changes++
			}
		}
		// A name in camel case changes twice for each word, and a key at every other letter.
		if len(word) >= minRandomBytes && (3*changes >= len(word) && strings.ContainsAny(word, "0123456789") || 2*changes >= len(word) || isHex(word)) {
			return true
		}
	}
	return false
}

func classOf(b byte) int {
	switch {
	case b >= '0' && b <= '9':
		return 0
	case b >= 'A' && b <= 'Z':
		return 1
	}
	return 2
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdefABCDEF") == "" }

// safeName is spend.Name for the name or id of something that must stay apart
// from others. A credential is replaced by its hash.
func safeName(text string) string {
	name := spend.Name(text)
	if isCredential(name) {
		return "redacted-" + strconv.FormatUint(xxh3.HashString(name)>>32, 16)
	}
	return name
}
