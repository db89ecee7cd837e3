package audio

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"testing"
)

// samples returns a file of each kind that is a minute long.
func samples() map[string][]byte {
	little, big := binary.LittleEndian, binary.BigEndian
	// 128 and 64 kbit/s at 48 kHz, and 24 ms each.
	loud, quiet := append([]byte{0xff, 0xfb, 0x94, 0}, make([]byte, 380)...), append([]byte{0xff, 0xfb, 0x54, 0}, make([]byte, 188)...)
	return map[string][]byte{
		"wav": slices.Concat([]byte("RIFF....WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00"), little.AppendUint32(nil, 8000), little.AppendUint32(nil, 8000),
			[]byte("\x01\x00\x08\x00data"), little.AppendUint32(nil, 480_000), make([]byte, 480_000), []byte("LIST and a tag")),
		"flac":   big.AppendUint64(append([]byte("fLaC"), make([]byte, 14)...), 44_100<<44|0x1f<<36|60*44_100),
		"opus":   little.AppendUint64([]byte("OggS........................OpusHead....OggS\x00\x04"), 60*48_000),
		"vorbis": slices.Concat(little.AppendUint32([]byte("OggS........................\x01vorbis....."), 16_000), little.AppendUint64([]byte("OggS\x00\x04"), 60*16_000)),
		"mp4":    slices.Concat([]byte("....ftypM4A moov....mvhd"), make([]byte, 12), big.AppendUint32(nil, 600), big.AppendUint32(nil, 36_000), make([]byte, 80)),
		"mp3":    slices.Concat([]byte("ID3\x04\x00\x00\x00\x00\x01\x00"), make([]byte, 128), bytes.Repeat(loud, 500), bytes.Repeat(quiet, 2000)),
		"other":  make([]byte, 60*defaultBytesPerSecond),
	}
}

func TestEachKindOfFileGivesItsLength(t *testing.T) {
	for kind, file := range samples() {
		if got := Seconds(file); math.Abs(got-60) > 0.001 {
			t.Errorf("%s: %v seconds, want 60", kind, got)
		}
	}
}

func FuzzSeconds(f *testing.F) {
	for _, file := range samples() {
		for size := range min(len(file), 64) {
			f.Add(file[:size])
		}
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if got := Seconds(file); !(got >= 0 && got < math.MaxInt32) {
			t.Errorf("%v seconds", got)
		}
	})
}
