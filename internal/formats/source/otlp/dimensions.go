package otlp

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Limits on the attributes that become dimensions. A longer value is unlikely to
// be a name, and may be private text.
const (
	maxDimensions     = 16
	maxDimensionBytes = 100
	maxMetadataWords  = 4
)

// metadataPrefixes begin the attributes in which libraries pass on their callers' metadata.
var metadataPrefixes = []string{
	"ai.telemetry.metadata.", "ai.settings.context.", "traceloop.association.properties.",
	"langfuse.trace.metadata.", "langsmith.metadata.", "mastra.metadata.",
}

// spanMetadata is the metadata that the application put on a span.
type spanMetadata struct {
	conversation, user string
	dimensions         map[string]string
	// These are names that libraries store among the metadata.
	langChainAgent, genkitName string
}

// addObject adds the members of a JSON object.
func (d *spanMetadata) addObject(text string) {
	in := jsonscan.New([]byte(text))
	for m := in.Object(); m.Next(); {
		switch name := string(m.Key); in.Peek() {
		case jsonscan.String:
			d.add(name, in.Text())
		case jsonscan.Object, jsonscan.Array, jsonscan.Null:
		default:
			d.add(name, string(in.Raw()))
		}
	}
}

func (d *spanMetadata) add(name, value string) {
	if name == "lc_agent_name" {
		d.langChainAgent = value
	}
	_, internal := cutAnyPrefix(name, "ls_", "lc_", "langgraph_", "checkpoint_", "__", "LANGSMITH_", "LANGCHAIN_")
	if internal {
		return
	}
	switch strings.ToLower(strings.ReplaceAll(name, "_", "")) {
	case "sessionid", "conversationid":
		d.conversation = value
	case "threadid":
		d.conversation = cmp.Or(d.conversation, value)
	case "userid":
		d.user = value
	case "runid", "requestid", "traceid", "spanid", "messageid", "langfusetraceid", "toolcallid", "timestamp":
		// These differ for every call, so they are useless for grouping.
	default:
		if isContent(name, value) {
			return
		}
		if d.dimensions == nil {
			d.dimensions = map[string]string{}
		}
		d.dimensions[name] = value
	}
}

// contentName and contentValue match the metadata that a program took from its
// users' work: a title, a document, a file's path, or a sentence in a script without spaces.
var (
	contentName  = regexp.MustCompile(`(?i)(title|subject|note|comment|file|file_?name|file_?path|cwd)s?$`)
	contentValue = regexp.MustCompile(
		`^([{\[]|~/|/(home|Users|tmp|var|mnt)/|[A-Za-z]:\\)|[\p{Han}\p{Hiragana}\p{Thai}]{9}`)
)

func isContent(name, value string) bool {
	return strings.Count(value, " ") >= maxMetadataWords || contentValue.MatchString(value) ||
		contentName.MatchString(name) && !strings.HasSuffix(strings.ToLower(name), "profile")
}

// labelsWith returns the labels from the resource's attributes, overridden by a
// span's metadata. The result is cached.
func (r *resource) labelsWith(metadata map[string]string) spend.Labels {
	var cacheKey string
	if len(metadata) > 0 {
		cacheKey = fmt.Sprintf("%q", metadata) // fmt sorts a map's keys
	}
	if labels, known := r.dimensions[cacheKey]; known {
		return labels
	}
	var labels spend.Labels
	if len(metadata) > 0 {
		labels = r.labelsWith(nil)
	} else {
		metadata = map[string]string{}
		for key, value := range r.attributes.All() {
			metadata[key] = scalar(value)
		}
	}
	// SDKs list attributes in any order, and each delivery must keep the same ones.
	kept := 0
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if value := metadata[key]; kept < maxDimensions && mayKeep(key, value) {
			labels.Set(key, value)
			kept++
		}
	}
	if r.dimensions == nil {
		r.dimensions = map[string]spend.Labels{}
	}
	r.dimensions[cacheKey] = labels
	return labels
}

// hashName matches the keys whose random-looking values are hashes, and not secrets.
var hashName = regexp.MustCompile(`(?i)instructions|commit|revision|version|sha$|^user$`)

// mayKeep reports whether an attribute is safe and useful to store as a dimension.
func mayKeep(key, value string) bool {
	if value == "" || max(len(key), len(value)) > maxDimensionBytes || !isDimension(key) {
		return false
	}
	if isCredential(key) || isCredential(value) {
		return false
	}
	return !looksRandom(value) || isHex(value) && hashName.MatchString(key)
}

// secretWord matches at a word's end, as in PGPASSWORD.
var secretWord = regexp.MustCompile(
	`(token|secret|pass(word|wd|phrase|code)|credential|(api|access|private|secret)key)s?$`)

var camelHump = regexp.MustCompile(`([a-z])([A-Z])`)

// isDimension reports whether an attribute says whose spend this is. Attributes that
// describe the host, or that may hold a prompt or a secret, do not.
func isDimension(key string) bool {
	if dim, builtIn := spend.DimNamed(key); builtIn {
		return slices.Contains([]spend.Dim{spend.Project, spend.User, spend.Task, spend.Branch, spend.Instructions}, dim)
	}
	switch key {
	case "service.namespace", "k8s.namespace.name", "k8s.cluster.name", "cloud.account.id", "cloud.region":
		return true
	case "", "deployment.id":
		return false
	}
	switch namespace, _, dotted := strings.Cut(key, "."); namespace {
	case "process", "telemetry", "otel", "host", "os", "wsl", "service", "session", "container", "k8s", "cloud", "faas",
		"aws", "gcp", "azure", "heroku", "vercel", "device", "browser", "webengine", "terminal", "installation", "gen_ai":
		if dotted {
			return false
		}
	}
	spaced := strings.ToLower(camelHump.ReplaceAllString(key, "$1 $2"))
	words := strings.FieldsFunc(spaced, func(r rune) bool { return r < 'a' || r > 'z' })
	return !slices.ContainsFunc(words, func(word string) bool {
		switch strings.TrimSuffix(word, "s") {
		case "prompt", "message", "input", "output", "content", "query", "command", "cmdline", "arg", "argv", "argument",
			"question", "answer", "text", "body", "response", "result", "description", "summary",
			"key", "pw", "pwd", "pas", "cred", "auth", "authorization", "bearer", "jwt", "cookie", "dsn", "header":
			return true
		}
		return secretWord.MatchString(word)
	})
}
