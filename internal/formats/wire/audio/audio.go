// Package audio measures the duration of a recording, for transcriptions whose
// reply does not say how many seconds were billed. See Seconds.
package audio

import (
	"bytes"
	"encoding/binary"
	"math"
)

// defaultBytesPerSecond is 128 kbit/s, at which browsers and phones record.
const defaultBytesPerSecond = 16_000

// Seconds returns the duration of a WAV, FLAC, Ogg, MP4 or MP3 file. For any
// other format, or a damaged file, it estimates the duration from the size.
func Seconds(file []byte) float64 {
	for _, measure := range [...]func([]byte) float64{wav, flac, ogg, mp4, mp3} {
		if seconds := measure(file); seconds > 0 && seconds < math.MaxInt32 {
			return seconds
		}
	}
	return float64(len(file)) / defaultBytesPerSecond
}

// after returns what follows the first mark in a file, if that is at least size bytes.
func after(file []byte, mark string, size int) ([]byte, bool) {
	_, rest, found := bytes.Cut(file, []byte(mark))
	return rest, found && len(rest) >= size
}

func wav(file []byte) float64 {
	if !bytes.HasPrefix(file, []byte("RIFF")) {
		return 0
	}
	format, hasFormat := after(file, "fmt ", 16)
	data, hasData := after(format, "data", 4)
	if !hasFormat || !hasData {
		return 0
	}
	size := float64(len(data) - 4)
	if stated := binary.LittleEndian.Uint32(data); stated > 0 { // a streaming recorder leaves the size unset
		size = min(size, float64(stated))
	}
	return size / float64(binary.LittleEndian.Uint32(format[12:]))
}

func flac(file []byte) float64 {
	if !bytes.HasPrefix(file, []byte("fLaC")) || len(file) < 26 {
		return 0
	}
	packed := binary.BigEndian.Uint64(file[18:]) // 20 bits of sample rate, 8 of other fields, 36 of sample count
	return float64(packed&(1<<36-1)) / float64(packed>>44)
}

func ogg(file []byte) float64 {
	if !bytes.HasPrefix(file, []byte("OggS")) {
		return 0
	}
	rate := 48_000.0 // Opus always counts samples at this rate
	if vorbis, found := after(file[:min(len(file), 64)], "\x01vorbis", 9); found {
		rate = float64(binary.LittleEndian.Uint32(vorbis[5:]))
	}
	lastPage := file[bytes.LastIndex(file, []byte("OggS")):]
	if len(lastPage) < 14 {
		return 0
	}
	return float64(binary.LittleEndian.Uint64(lastPage[6:])) / rate
}

func mp4(file []byte) float64 {
	if len(file) < 8 || string(file[4:8]) != "ftyp" {
		return 0
	}
	movie, found := after(file, "mvhd", 32)
	switch {
	case !found:
		return 0
	case movie[0] == 1: // the version with times of 64 bits
		return float64(binary.BigEndian.Uint64(movie[24:])) / float64(binary.BigEndian.Uint32(movie[20:]))
	default:
		return float64(binary.BigEndian.Uint32(movie[16:])) / float64(binary.BigEndian.Uint32(movie[12:]))
	}
}

// The bit rates of Layer III in kbit/s, by the index in a frame's header.
var (
	mpeg1Rates = [16]int{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}
	mpeg2Rates = [16]int{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}
)

// mp3 sums the durations of the frames, whose bit rates may differ.
func mp3(file []byte) (seconds float64) {
	if bytes.HasPrefix(file, []byte("ID3")) && len(file) >= 10 {
		tag := int(file[6])<<21 | int(file[7])<<14 | int(file[8])<<7 | int(file[9])
		file = file[min(10+tag, len(file)):]
	}
	whole := len(file)
	for len(file) >= 4 && file[0] == 0xff && file[1]&0xe6 == 0xe2 {
		version := file[1] >> 3 & 3
		samples := 576
		bitRate := mpeg2Rates[file[2]>>4]
		if version == 3 {
			samples = 1152
			bitRate = mpeg1Rates[file[2]>>4]
		}
		sampleRate := [4]int{11_025, 12_000, 8_000}[file[2]>>2&3] * [4]int{1, 0, 2, 4}[version]
		if bitRate == 0 || sampleRate == 0 {
			break
		}
		size := samples/8*bitRate*1000/sampleRate + int(file[2]>>1&1)
		seconds += float64(samples) / float64(sampleRate)
		file = file[min(size, len(file)):]
	}
	if seconds == 0 {
		return 0
	}
	// Assume that the unreadable remainder has the same bit rate.
	return seconds * float64(whole) / float64(whole-len(file))
}
