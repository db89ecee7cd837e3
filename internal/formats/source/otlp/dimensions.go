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

// Limits on the attributes that become dimensions. What is longer is not a
// team's name, and may be prose.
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

// declared is the metadata that a caller put on a span.
type declared struct {
	conversation, user string
	dimensions         map[string]string
	// These are names that libraries keep beside it.
	langChainAgent, genkitName string
}

// addObject adds the members of a JSON object.
func (d *declared) addObject(text string) {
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

func (d *declared) add(name, value string) {
	if name == "lc_agent_name" {
		d.langChainAgent = value
	}
	if _, librarys := cutAnyPrefix(name, "ls_", "lc_", "langgraph_", "checkpoint_", "__", "LANGSMITH_", "LANGCHAIN_"); librarys {
		return
	}
	switch strings.ToLower(strings.ReplaceAll(name, "_", "")) {
	case "sessionid", "conversationid":
		d.conversation = value
	case "threadid":
		d.conversation = cmp.Or(d.conversation, value)
	case "userid":
		d.user = value
	case "runid", "requestid", "traceid", "spanid", "messageid", "langfusetraceid", "toolcallid", "timestamp": // a dimension of one call groups nothing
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
	contentValue = regexp.MustCompile(`^([{\[]|~/|/(home|Users|tmp|var|mnt)/|[A-Za-z]:\\)|[\p{Han}\p{Hiragana}\p{Thai}]{9}`)
)

func isContent(name, value string) bool {
	return strings.Count(value, " ") >= maxMetadataWords || contentValue.MatchString(value) ||
		contentName.MatchString(name) && !strings.HasSuffix(strings.ToLower(name), "profile")
}

// labelsWith returns the dimensions that the sender's user declared: those of
// the process, and a span's own over them.
func (r *resource) labelsWith(metadata map[string]string) spend.Labels {
	var memo string
	if len(metadata) > 0 {
		memo = fmt.Sprintf("%q", metadata) // which sorts it
	}
	if labels, known := r.dimensions[memo]; known {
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
	r.dimensions[memo] = labels
	return labels
}

// hashName matches the names under which a random word is no secret.
var hashName = regexp.MustCompile(`(?i)instructions|commit|revision|version|sha$|^user$`)

func mayKeep(key, value string) bool {
	if value == "" || max(len(key), len(value)) > maxDimensionBytes || !isDimension(key) {
		return false
	}
	return !isCredential(key) && !isCredential(value) && (!looksRandom(value) || isHex(value) && hashName.MatchString(key))
}

// secretWord matches at a word's end, as in PGPASSWORD.
var secretWord = regexp.MustCompile(`(token|secret|pass(word|wd|phrase|code)|credential|(api|access|private|secret)key)s?$`)

var camelHump = regexp.MustCompile(`([a-z])([A-Z])`)

// isDimension reports whether an attribute says whose spend this is,
// and not where the process ran or what it was told.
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
	words := strings.FieldsFunc(strings.ToLower(camelHump.ReplaceAllString(key, "$1 $2")), func(r rune) bool { return r < 'a' || r > 'z' })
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
