package diagnose

import (
	"cmp"
	"math"
	"slices"
)

// significantZ is the z-score that chance alone reaches about once in 700 tries.
const significantZ = 3

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

// ranks returns the rank of each value, from 0. Equal values get the mean of their ranks.
func ranks(values []float64) []float64 {
	sorted := slices.Sorted(slices.Values(values))
	ranks := make([]float64, len(values))
	for i, value := range values {
		first, _ := slices.BinarySearch(sorted, value)
		end, _ := slices.BinarySearch(sorted, math.Nextafter(value, math.Inf(1)))
		ranks[i] = float64(first+end-1) / 2
	}
	return ranks
}

// rankCorrelationZ returns the z-score of Spearman's rank correlation of two series.
// It uses ranks because costs have outliers that would dominate a mean.
func rankCorrelationZ(xs, ys []float64) float64 {
	x, y := ranks(xs), ranks(ys)
	middle := float64(len(x)-1) / 2
	var xy, xx, yy float64
	for i := range x {
		dx, dy := x[i]-middle, y[i]-middle
		xy += dx * dy
		xx += dx * dx
		yy += dy * dy
	}
	if xx == 0 || yy == 0 {
		return 0
	}
	return xy / math.Sqrt(xx*yy) * math.Sqrt(float64(len(x)-1))
}
