// Package tty draws for a terminal: styles, tables, bars and charts.
package tty

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// proseWidth is as wide as prose and charts get, and their width in a pipe.
const proseWidth = 100

// Screen is somewhere that people read.
type Screen struct {
	out io.Writer
	// Terminal says that it is one, and not a file or a pipe.
	Terminal bool
	// columns is zero where there is no edge to fit.
	columns int
	color   bool
}

// NewScreen looks at what out is, and at NO_COLOR, TERM and COLUMNS.
func NewScreen(out io.Writer, file *os.File, getenv func(string) string) *Screen {
	s := &Screen{out: out}
	if file != nil && term.IsTerminal(int(file.Fd())) {
		s.Terminal = getenv("TERM") != "dumb" && enableEscapes(file)
		s.columns, _, _ = term.GetSize(int(file.Fd()))
	}
	if columns, err := strconv.Atoi(getenv("COLUMNS")); err == nil && columns > 0 {
		s.columns = columns
	}
	s.color = s.Terminal && getenv("NO_COLOR") == ""
	return s
}

// Width returns the room for prose and charts.
func (s *Screen) Width() int {
	if s.columns == 0 {
		return proseWidth
	}
	return min(max(s.columns, 20), proseWidth)
}

// Style is the parameters of an SGR sequence.
type Style string

// The styles keep to the terminal's own palette, so that they suit any theme.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Dim     Style = "2"
	Accent  Style = "36"
	Warning Style = "33"
	Danger  Style = "31"
)

// Span is text in a style. It is the only way onto a screen, and no text in it
// can drive the terminal.
type Span struct {
	Style Style
	Text  string
}

// Of returns text in the style.
func (style Style) Of(text string) Span { return Span{style, text} }

// Sprintf formats text in the style.
func (style Style) Sprintf(format string, args ...any) Span {
	return Span{style, fmt.Sprintf(format, args...)}
}

// Line writes spans and ends the line. A failed write is for whoever owns the
// writer to notice.
func (s *Screen) Line(spans ...Span) {
	var line strings.Builder
	for _, span := range spans {
		if text := Harmless(span.Text); s.color && span.Style != Plain && text != "" {
			line.WriteString("\x1b[" + string(span.Style) + "m" + text + "\x1b[0m")
		} else {
			line.WriteString(text)
		}
	}
	_, _ = io.WriteString(s.out, strings.TrimRight(line.String(), " ")+"\n")
}

// Paragraph writes prose, wrapped to the screen, with an indent before each line.
func (s *Screen) Paragraph(indent string, text Span) {
	width := s.Width() - Width(indent)
	var words []string
	for _, word := range strings.Fields(text.Text) {
		// A `command` stays on one line, to be copied whole.
		if n := len(words); n > 0 && strings.Count(words[n-1], "`")%2 == 1 && Width(words[n-1]+" "+word) <= width {
			words[n-1] += " " + word
		} else {
			words = append(words, word)
		}
	}
	for _, line := range Wrap(words, " ", width) {
		s.Line(Dim.Of(indent), text.Style.Of(line))
	}
}

// Wrap joins words into lines of at most a width, and splits no word.
func Wrap(words []string, between string, width int) (lines []string) {
	used := 0
	for _, word := range words {
		size := Width(word)
		if n := len(lines); n > 0 && used+Width(between)+size <= width {
			lines[n-1], used = lines[n-1]+between+word, used+Width(between)+size
		} else {
			lines, used = append(lines, word), size
		}
	}
	return lines
}

// Harmless replaces the characters that move the cursor or reorder a line.
func Harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Width returns the columns that text takes.
func Width(text string) int { return runewidth.StringWidth(text) }

// Fit cuts or pads text to a width.
func Fit(text string, width int) string {
	return runewidth.FillRight(runewidth.Truncate(text, width, "…"), width)
}
