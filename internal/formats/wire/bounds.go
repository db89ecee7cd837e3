package wire

import (
	"cmp"

	"github.com/gasto-dev/gasto/internal/spend"
)

// No token is shorter than a byte, so a body's length bounds its text. These
// allow for what is billed and is not text in the body.
const (
	bytesPerToken = 4 // in usual prose and code

	framingTokens      = 100   // a chat template's own words
	toolPreambleTokens = 1_000 // the provider's instructions on using tools

	usualImageTokens = 1_500
	maxImageTokens   = 5_000

	// A PDF's page is billed as an image and as its text. The text may be
	// compressed, so a byte of the file can be more than one token.
	usualPageTokens, maxPageTextTokens = 2_300, 25_000
	maxPDFTokensPerByte                = 2

	// In any other file, a page or a frame can take very few bytes.
	usualDocumentBytesPerToken = 30
	minPageBytes               = 100

	// Sound is billed at up to 32 tokens a second. A second takes about 16,000
	// bytes of base64 as an ordinary MP3, and 1,000 in the leanest codecs.
	usualAudioBytesPerToken, minAudioBytesPerToken = 500, 30
	// maxSpokenTokens is the longest answer of a model that speaks.
	maxSpokenTokens = 16_384

	// unseenTokens is more than any context. The model's own then bounds it.
	unseenTokens = 100_000_000

	usualResultTokens = 8_000
	// maxToolUses stands in for the limit of a hosted tool that has none. It is
	// twice the number of turns after which Anthropic pauses a tool's loop.
	maxToolUses = 20
	// assumedImages stands in for the limit on images that a tool may draw.
	assumedImages = 5
	// maxAttempts allows for a request that the provider may work on again.
	maxAttempts = 3
)

// MaxResultTokens is the most that one use of a hosted tool adds to the prompt.
// No provider states a limit, so this is a margin.
const MaxResultTokens = 30_000

// Unbound notes why nothing bounds the cost. The first reason stays.
func (p *Prompt) Unbound(reason string) { p.Unbounded = cmp.Or(p.Unbounded, reason) }

// pointsAt notes content that the body does not carry, and that may fill a context.
func (p *Prompt) pointsAt(reason string) {
	p.Unseen = cmp.Or(p.Unseen, reason)
	p.Allow(0, unseenTokens)
}

// Stored notes that something in the body stands for content at the provider.
func (p *Prompt) Stored(what string) { p.pointsAt(what + " adds stored content to the prompt") }

// StoredBy reads a setting that does so, if it is given.
func (p *Prompt) StoredBy(key []byte) {
	if Given(p.s) {
		p.Stored(string(key))
	}
}

// Repeated notes that the provider may bill the request more than once.
func (p *Prompt) Repeated(reason string) {
	p.Unbound(reason)
	p.Attempts = maxAttempts
}

// WorkBy reads a setting that, if given, lets the provider bill more than one answer.
func (p *Prompt) WorkBy(key []byte) {
	if Given(p.s) {
		p.Repeated(string(key) + " lets the provider do further work")
	}
}

// LimitOutput reads a limit on the output. Of several, the greatest holds.
func (p *Prompt) LimitOutput() { p.MaxOutput = max(p.MaxOutput, Limit(p.s)) }

// Image notes an image whose encoding takes size bytes of the body.
func (p *Prompt) Image(size int) {
	p.images++
	p.mediaBytes += int64(size)
}

// Audio notes sound whose encoding takes size bytes of the body.
func (p *Prompt) Audio(size int) {
	worst := int64(size)/minAudioBytesPerToken + 1
	p.mediaBytes += int64(size)
	p.WorstAudioPrompt += worst
	p.Allow(int64(size)/usualAudioBytesPerToken, worst)
}

// StoredAudio notes an earlier spoken answer, which the body gives by its id.
func (p *Prompt) StoredAudio() {
	p.WorstAudioPrompt += maxSpokenTokens
	p.Allow(0, maxSpokenTokens)
}

// Document notes a file of pages or frames, in base64.
func (p *Prompt) Document(encoded []byte) {
	size := int64(len(encoded))
	p.mediaBytes += size
	pages, counted := pdfPages(encoded)
	if counted {
		text := min(size*maxPDFTokensPerByte, pages*maxPageTextTokens)
		p.Allow(pages*usualPageTokens, pages*maxImageTokens+text)
		return
	}
	p.Allow(usualImageTokens+size/usualDocumentBytesPerToken, (size/minPageBytes+1)*maxImageTokens)
}

// Media notes a file of a MIME type, in base64. Plain text counts as all other text does.
func (p *Prompt) Media(mimeType, encoded []byte) {
	switch {
	case len(encoded) == 0 || hasPrefix(mimeType, "text/"):
	case hasPrefix(mimeType, "image/"):
		p.Image(len(encoded))
	case hasPrefix(mimeType, "audio/"):
		p.Audio(len(encoded))
	case hasPrefix(mimeType, "video/"):
		p.WorstAudioPrompt += int64(len(encoded)) / minAudioBytesPerToken
		p.Document(encoded)
	default:
		p.Document(encoded)
	}
}

// Linked notes a file that the provider fetches for itself. One that is said to
// be an image is scaled down, and so cannot fill a context.
func (p *Prompt) Linked(image bool) {
	p.Image(0)
	if !image {
		p.pointsAt("a file given by its id or address can be of any size")
	}
}

// LinkedMedia is Linked for a file of a MIME type, which may be empty.
func (p *Prompt) LinkedMedia(mimeType []byte) {
	p.Linked(hasPrefix(mimeType, "image/"))
	if !hasPrefix(mimeType, "image/", "text/", "application/") {
		p.WorstAudioPrompt = unseenTokens
	}
}

// Hosted notes a tool that the provider runs, and whose results it adds.
func (p *Prompt) Hosted(tool []byte) {
	reason := "the provider's tool " + spend.Name(string(tool)) + " can add any amount to the prompt"
	p.Unbound(reason)
	if hasPrefix(tool, "tool_search") { // which finds only what the body defines
		p.MaxToolUses = max(p.MaxToolUses, 1)
		return
	}
	p.pointsAt(reason)
	p.MaxToolUses = maxToolUses
}

// Search notes a tool that searches the web, at most limit times if that is not
// zero. No limit counts as the greatest one, so it is never held for less.
func (p *Prompt) Search(limit int64) {
	if limit == 0 || limit > maxToolUses {
		p.Unbound("web search has no limit on its uses, or one above " + spend.Commas(maxToolUses))
		limit = maxToolUses
	}
	p.MaxWebSearches = min(p.MaxWebSearches+limit, spend.MaxCallCount)
	p.MaxToolUses = min(p.MaxToolUses+limit, spend.MaxCallCount)
	p.Allow(usualResultTokens, usualResultTokens)
}

// Draws notes a tool that generates images, at most limit times if that is not zero.
func (p *Prompt) Draws(limit int64) {
	if limit == 0 || limit > assumedImages {
		p.Unbound("image generation has no limit on its uses, or one above " + spend.Commas(assumedImages))
		limit = assumedImages
	}
	p.MaxImages = limit
}

// Allow adds tokens that are not text in the body.
func (p *Prompt) Allow(usual, worst int64) {
	p.usualExtra = min(p.usualExtra+usual, unseenTokens)
	p.worstExtra = min(p.worstExtra+worst, unseenTokens)
}

func (p *Prompt) bound() {
	text := int64(len(p.Body)) - p.mediaBytes
	p.WorstPrompt = text + framingTokens + min(p.worstExtra+p.images*p.WorstImage, unseenTokens)
	if p.Tools > 0 {
		p.WorstPrompt += toolPreambleTokens
	}
	p.ExpectedPrompt = min(tokensIn(text)+p.usualExtra+p.images*usualImageTokens, p.WorstPrompt)
}

func tokensIn(size int64) int64 { return (size + bytesPerToken - 1) / bytesPerToken }
