package wire

import (
	"cmp"

	"github.com/gasto-dev/gasto/internal/spend"
)

// No token is shorter than a byte, so a body's length bounds its text tokens.
// These constants cover the billed tokens that are not text in the body.
const (
	bytesPerToken = 4 // in usual prose and code

	framingTokens      = 100   // added by the chat template
	toolPreambleTokens = 1_000 // the provider's instructions on using tools

	usualImageTokens = 1_500
	maxImageTokens   = 5_000

	// A PDF's page is billed as an image and as its text. The text may be
	// compressed, so a byte of the file can be more than one token.
	usualPageTokens     = 2_300
	maxPageTextTokens   = 25_000
	maxPDFTokensPerByte = 2

	// In any other file, a page or a frame can take very few bytes.
	usualDocumentBytesPerToken = 30
	minPageBytes               = 100

	// Audio is billed at up to 32 tokens a second. A second takes about 16,000
	// bytes of base64 as an ordinary MP3, and 1,000 in the most compact codecs.
	usualAudioBytesPerToken = 500
	minAudioBytesPerToken   = 30
	// maxSpokenTokens is the longest audio answer that a model gives.
	maxSpokenTokens = 16_384

	// unseenTokens is the worst case for content that the gateway cannot see. It
	// exceeds every context window, so the model's own window becomes the bound.
	unseenTokens = 100_000_000

	usualResultTokens = 8_000
	// maxToolUses is assumed for a hosted tool that has no limit on its uses. It is
	// twice the number of turns after which Anthropic pauses a tool's loop.
	maxToolUses = 20
	// assumedImages is assumed for an image tool that has no limit on its uses.
	assumedImages = 5
	// maxAttempts is assumed for a request that the provider may process more than once.
	maxAttempts = 3
)

// MaxResultTokens is the most that one use of a hosted tool adds to the prompt.
// No provider states a limit, so this is a generous guess.
const MaxResultTokens = 30_000

// MarkUnbounded records why the cost has no upper bound. The first reason is kept.
func (b *RequestBuilder) MarkUnbounded(reason string) {
	b.UnboundedReason = cmp.Or(b.UnboundedReason, reason)
}

// markUnseen records that the body refers to content elsewhere, which may fill the context window.
func (b *RequestBuilder) markUnseen(reason string) {
	b.UnseenReason = cmp.Or(b.UnseenReason, reason)
	b.AddTokens(0, unseenTokens)
}

// AddStoredContent records that the body refers to content stored at the provider.
func (b *RequestBuilder) AddStoredContent(what string) {
	b.markUnseen(what + " adds stored content to the prompt")
}

// ReadStoredContent reads a setting that, unless it is empty, refers to stored content.
func (b *RequestBuilder) ReadStoredContent(key []byte) {
	if NonEmpty(b.s) {
		b.AddStoredContent(string(key))
	}
}

// MarkRepeatable records that the provider may bill the request more than once.
func (b *RequestBuilder) MarkRepeatable(reason string) {
	b.MarkUnbounded(reason)
	b.Attempts = maxAttempts
}

// ReadExtraWork reads a setting that, unless it is empty, lets the provider bill more than one answer.
func (b *RequestBuilder) ReadExtraWork(key []byte) {
	if NonEmpty(b.s) {
		b.MarkRepeatable(string(key) + " lets the provider do further work")
	}
}

// ReadOutputLimit reads a limit on the output tokens. If there are several, the greatest is used.
func (b *RequestBuilder) ReadOutputLimit() { b.MaxOutput = max(b.MaxOutput, ReadLimit(b.s)) }

// AddImage counts an image whose encoding takes size bytes of the body.
func (b *RequestBuilder) AddImage(size int) {
	b.images++
	b.mediaBytes += int64(size)
}

// AddAudio counts audio whose encoding takes size bytes of the body.
func (b *RequestBuilder) AddAudio(size int) {
	worst := int64(size)/minAudioBytesPerToken + 1
	b.mediaBytes += int64(size)
	b.WorstAudioPrompt += worst
	b.AddTokens(int64(size)/usualAudioBytesPerToken, worst)
}

// AddStoredAudio counts an earlier audio answer, which the body refers to by its id.
func (b *RequestBuilder) AddStoredAudio() {
	b.WorstAudioPrompt += maxSpokenTokens
	b.AddTokens(0, maxSpokenTokens)
}

// AddDocument counts a base64 file that has pages or video frames.
func (b *RequestBuilder) AddDocument(encoded []byte) {
	size := int64(len(encoded))
	b.mediaBytes += size
	pages, counted := pdfPages(encoded)
	if counted {
		text := min(size*maxPDFTokensPerByte, pages*maxPageTextTokens)
		b.AddTokens(pages*usualPageTokens, pages*maxImageTokens+text)
		return
	}
	b.AddTokens(usualImageTokens+size/usualDocumentBytesPerToken, (size/minPageBytes+1)*maxImageTokens)
}

// AddMedia counts a base64 file by its MIME type. Plain text is counted with the body's other text.
func (b *RequestBuilder) AddMedia(mimeType, encoded []byte) {
	switch {
	case len(encoded) == 0 || hasPrefix(mimeType, "text/"):
	case hasPrefix(mimeType, "image/"):
		b.AddImage(len(encoded))
	case hasPrefix(mimeType, "audio/"):
		b.AddAudio(len(encoded))
	case hasPrefix(mimeType, "video/"):
		b.WorstAudioPrompt += int64(len(encoded)) / minAudioBytesPerToken
		b.AddDocument(encoded)
	default:
		b.AddDocument(encoded)
	}
}

// AddLinkedFile counts a file that the provider fetches itself. An image is scaled
// down, so it cannot fill the context window. Any other file can.
func (b *RequestBuilder) AddLinkedFile(image bool) {
	b.AddImage(0)
	if !image {
		b.markUnseen("a file given by its id or address can be of any size")
	}
}

// AddLinkedMedia is AddLinkedFile for a file with a MIME type, which may be empty.
func (b *RequestBuilder) AddLinkedMedia(mimeType []byte) {
	b.AddLinkedFile(hasPrefix(mimeType, "image/"))
	if !hasPrefix(mimeType, "image/", "text/", "application/") {
		b.WorstAudioPrompt = unseenTokens
	}
}

// AddHostedTool counts a tool that the provider runs, and whose results it adds to the prompt.
func (b *RequestBuilder) AddHostedTool(tool []byte) {
	reason := "the provider's tool " + spend.CleanName(string(tool)) + " can add any amount to the prompt"
	b.MarkUnbounded(reason)
	if hasPrefix(tool, "tool_search") { // it finds only tools that the body defines
		b.MaxToolUses = max(b.MaxToolUses, 1)
		return
	}
	b.markUnseen(reason)
	b.MaxToolUses = maxToolUses
}

// AddSearchTool counts a web search tool with at most limit uses. Zero means no limit,
// and is treated as the greatest limit, so that it never gets a smaller hold.
func (b *RequestBuilder) AddSearchTool(limit int64) {
	if limit == 0 || limit > maxToolUses {
		b.MarkUnbounded("web search has no limit on its uses, or one above " + spend.Commas(maxToolUses))
		limit = maxToolUses
	}
	b.MaxWebSearches = min(b.MaxWebSearches+limit, spend.MaxCallCount)
	b.MaxToolUses = min(b.MaxToolUses+limit, spend.MaxCallCount)
	b.AddTokens(usualResultTokens, usualResultTokens)
}

// AddImageTool counts an image generation tool with at most limit uses. Zero means no limit.
func (b *RequestBuilder) AddImageTool(limit int64) {
	if limit == 0 || limit > assumedImages {
		b.MarkUnbounded("image generation has no limit on its uses, or one above " + spend.Commas(assumedImages))
		limit = assumedImages
	}
	b.MaxImages = limit
}

// AddTokens adds billed tokens that are not text in the body: the usual number, and the worst case.
func (b *RequestBuilder) AddTokens(usual, worst int64) {
	b.usualExtra = min(b.usualExtra+usual, unseenTokens)
	b.worstExtra = min(b.worstExtra+worst, unseenTokens)
}

func (b *RequestBuilder) estimatePrompt() {
	text := int64(len(b.Body)) - b.mediaBytes
	b.WorstPrompt = text + framingTokens + min(b.worstExtra+b.images*b.MaxImageTokens, unseenTokens)
	if b.Tools > 0 {
		b.WorstPrompt += toolPreambleTokens
	}
	b.ExpectedPrompt = min(tokensIn(text)+b.usualExtra+b.images*usualImageTokens, b.WorstPrompt)
}

func tokensIn(size int64) int64 { return (size + bytesPerToken - 1) / bytesPerToken }
