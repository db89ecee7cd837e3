package wire

import (
	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/formats/digest"
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// maxHeldTextBytes is the size of a hasher: shorter texts are cheaper to keep.
	maxHeldTextBytes = 1 << 10
	// maxHeldBytes bounds the arguments that one answer keeps in order to read
	// them. Longer ones are hashed as they stand.
	maxHeldBytes = 256 << 10
)

// block is a text or a tool use that comes in pieces.
type block struct {
	index int64
	isUse bool
	id    uint32
	name  string

	size   int64
	held   []byte
	hasher *xxh3.Hasher // in place of held
}

// Text adds to the text with this index, as it stands in the JSON.
func (a *Answer) Text(index int64, escaped []byte) { a.write(a.block(index, false), escaped) }

// Arguments adds to those of the tool use with this index. They are JSON inside
// a JSON string. Its id and name may come with any piece.
func (a *Answer) Arguments(index int64, id, name, escaped []byte) {
	b := a.block(index, true)
	if b != nil && len(id) > 0 {
		b.id = digest.ID(id)
	}
	if b != nil && len(name) > 0 {
		b.name = toolName(name)
	}
	a.write(b, escaped)
}

// Use adds a tool use that came whole.
func (a *Answer) Use(id uint32, name []byte, arguments spend.Text, sleeps bool) {
	a.Known.Shape.AddUse(toolUse(id, toolName(name), arguments, sleeps))
}

func toolName(escaped []byte) string { return spend.Name(string(jsonscan.Unescape(escaped))) }

func toolUse(id uint32, name string, arguments spend.Text, sleeps bool) spend.ToolUse {
	return spend.ToolUse{ID: id, Name: name, Arguments: arguments, Waits: sleeps || digest.WaitingTool(name)}
}

// block returns nil past the most that a shape keeps.
func (a *Answer) block(index int64, isUse bool) *block {
	for i := len(a.blocks) - 1; i >= 0; i-- {
		if b := &a.blocks[i]; b.index == index && b.isUse == isUse {
			return b
		}
	}
	if len(a.blocks) == spend.MaxShapeItems {
		return nil
	}
	a.blocks = append(a.blocks, block{index: index, isUse: isUse})
	return &a.blocks[len(a.blocks)-1]
}

func (a *Answer) write(b *block, escaped []byte) {
	a.Delivered += int64(len(escaped))
	if b == nil {
		return
	}
	b.size += int64(len(escaped))
	if b.hasher == nil {
		if a.heldBytes+len(escaped) <= maxHeldBytes && (b.isUse || b.size <= maxHeldTextBytes) {
			b.held = append(b.held, escaped...)
			a.heldBytes = a.heldBytes + len(escaped)
			return
		}
		b.hasher = xxh3.New()
		_, _ = b.hasher.Write(b.held) // it never fails
		b.held, a.heldBytes = nil, a.heldBytes-len(b.held)
	}
	_, _ = b.hasher.Write(escaped)
}

func (b *block) addTo(shape *spend.Shape) {
	text := digest.Text(b.held)
	if b.hasher != nil {
		text = spend.Text{Bytes: b.size, Hash: spend.Hash(b.hasher.Sum64())}
	}
	if !b.isUse {
		shape.AddAnswer(text)
		return
	}
	var sleeps bool
	if b.hasher == nil {
		s := jsonscan.New(jsonscan.Unescape(b.held))
		if !s.More() {
			text = spend.Text{} // as for {}, which is what no pieces stand for
		} else if arguments, waits := digest.Arguments(s); s.Err() == nil {
			text, sleeps = arguments, waits
		}
	}
	shape.AddUse(toolUse(b.id, b.name, text, sleeps))
}
