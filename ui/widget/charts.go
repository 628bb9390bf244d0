package widget

import (
	"math"
	"slices"
	"strings"
)

// eighths are the blocks from an eighth of a cell high to a whole one.
const eighths = "▁▂▃▄▅▆▇█"

func block(n int) string { return eighths[3*(n-1) : 3*n] }

// Meter is a bar that is full when used reaches limit. It reads the same on a selected row, which solid blocks would not.
func Meter(used, limit float64, width int) string {
	full := 0
	if used > 0 && limit > 0 {
		full = clamp(int(math.Round(float64(width)*used/limit)), 1, width)
	}
	return strings.Repeat("■", full) + strings.Repeat("·", width-full)
}

// Spark has a dot for each zero, and a block for any other count, which is full at top.
func Spark(counts []int, top int) string {
	var line strings.Builder
	for _, n := range counts {
		if n == 0 {
			line.WriteString("·")
		} else {
			line.WriteString(block(clamp(8*n/top, 1, 8)))
		}
	}
	return line.String()
}

// Bars draws counts across c, the highest to its top.
func (c Canvas) Bars(counts []int, tone Tone) {
	if len(counts) == 0 || c.W == 0 {
		return
	}
	top := max(slices.Max(counts), 1)
	for y := range c.H {
		var row strings.Builder
		for x := range c.W {
			// A column that stands for several counts shows their highest.
			first := x * len(counts) / c.W
			next := (x + 1) * len(counts) / c.W
			n := slices.Max(counts[first:max(first+1, next)])
			switch fill := (8*c.H*n+top-1)/top - 8*(c.H-1-y); {
			case c.W >= 3*len(counts) && next > first:
				row.WriteString(" ")
			case fill > 0:
				row.WriteString(block(min(fill, 8)))
			case y == c.H-1:
				row.WriteString("·")
			default:
				row.WriteString(" ")
			}
		}
		c.Print(y, Span{row.String(), tone})
	}
}
