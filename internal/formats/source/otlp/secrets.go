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

// minRandomBytes is the length from which a random-looking word is assumed to be a key.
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

// looksRandom reports whether text has a long word of random letters and digits,
// such as a key without a known prefix.
func looksRandom(text string) bool {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '+' && r != '/' }
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		if len(word) < minRandomBytes {
			continue
		}
		changes := 0
		for i := 1; i < len(word); i++ {
			if classOf(word[i]) != classOf(word[i-1]) {
				changes++
			}
		}
		// A camel case name changes character class twice per word. A key does so at every other character.
		if 3*changes >= len(word) && strings.ContainsAny(word, "0123456789") || 2*changes >= len(word) || isHex(word) {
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

// safeName is spend.Name for a name or id that may be a credential. A credential
// is replaced by its hash, so that different ones stay distinct.
func safeName(text string) string {
	name := spend.CleanName(text)
	if isCredential(name) {
		return "redacted-" + strconv.FormatUint(xxh3.HashString(name)>>32, 16)
	}
	return name
}
