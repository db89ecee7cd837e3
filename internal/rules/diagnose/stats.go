package diagnose

import (
	"cmp"
	"math"
	"slices"
)

// beyondNoise is the standard score that chance reaches about once in 700 tries.
const beyondNoise = 3

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

// ranks returns each value's place among all. Equal values share their mean place.
func ranks(values []float64) []float64 {
	sorted := slices.Sorted(slices.Values(values))
	places := make([]float64, len(values))
	for i, value := range values {
		first, _ := slices.BinarySearch(sorted, value)
		end, _ := slices.BinarySearch(sorted, math.Nextafter(value, math.Inf(1)))
		places[i] = float64(first+end-1) / 2
	}
	return places
}

// rise returns the standard score of the claim that values are higher where
// against is. It goes by rank, as costs have tails that would swamp a mean.
func rise(against, values []float64) float64 {
	x, y := ranks(against), ranks(values)
	middle := float64(len(x)-1) / 2
	var xy, xx, yy float64
	for i := range x {
		dx, dy := x[i]-middle, y[i]-middle
		xy = xy + dx*dy
		xx = xx + dx*dx
		yy = yy + dy*dy
	}
	if xx == 0 || yy == 0 {
		return 0
	}
	return xy / math.Sqrt(xx*yy) * math.Sqrt(float64(len(x)-1))
}
