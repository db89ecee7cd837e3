package openai

import (
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// imagesDecoder reads generated images. In a stream, each has a final event of
// its own, with its own usage.
type imagesDecoder struct {
	wanted int64
	sum    spend.Usage
}

func (d *imagesDecoder) Decode(s *jsonscan.Scanner, answer *wire.Answer) {
	var u usage
	images := &answer.Known.Usage.Images
	for o := s.Object(); o.Next(); {
		switch string(o.Key) {
		case "data":
			*images += wire.ReadLength(s)
		case "type":
			if kind := string(s.Escaped()); kind == "image_generation.completed" || kind == "image_edit.completed" {
				*images++
			}
		case "usage":
			u.decode(s)
		default:
			readCommon(o.Key, s, answer)
		}
	}
	if !answer.Streamed {
		u.reportCounts(answer, u.imageCounts(), spend.Final)
		return
	}
	d.sum = d.sum.Plus(u.imageCounts())
	quality := spend.Partial
	if *images >= d.wanted {
		answer.Ended = true
		quality = spend.Final
	}
	u.reportCounts(answer, d.sum, quality)
}
