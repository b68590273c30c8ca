package main

import (
	"bytes"
	"fmt"
	"math"
)

var peerColours = map[string]string{
	"pebble": "#2f6fb3", "bbolt": "#d9822b", "parquet": "#3b8f5a", "parquet-plain": "#3b8f5a",
	"redis": "#b3362f", "download": "#7a5ba6", "duckdb": "#8a7400", "duckdb-monthly": "#8a7400",
	"pyarrow": "#2b8a8a", "lmdb": "#a3478f", "tinycdb": "#5f6b73", "otter": "#6b8e23", "mget": "#b3362f",
}

// drawChart draws a bar for each comparison with another product, on a logarithmic axis from parity.
func drawChart(results []result) []byte {
	const (
		width, top, rowHeight = 800, 56, 17
		parity, perDoubling   = 432, 72.0
		reach                 = 4.2 // doublings
	)
	x := func(ratio float64) float64 { return parity + perDoubling*max(-2, min(math.Log2(ratio), reach)) }
	var bars bytes.Buffer
	y := top
	for _, r := range results {
		label := r.name
		for _, c := range r.comparisons() {
			colour, isProduct := peerColours[c.Peer]
			if !isProduct {
				continue
			}
			if label != "" {
				y += 6
				fmt.Fprintf(&bars, "<text x='12' y='%d' font-weight='bold'>%s</text>\n", y+11, label)
				label = ""
			}
			fmt.Fprintf(&bars, "<text x='196' y='%d' fill='%s'>%s</text>", y+11, colour, c.Peer)
			fmt.Fprintf(&bars, "<rect x='%.0f' y='%d' width='%.0f' height='13' fill='%s'/>",
				min(parity, x(c.Ratio)), y, math.Abs(x(c.Ratio)-parity), colour)
			decimals := 2
			if c.Ratio >= 10 {
				decimals = 0
			}
			fmt.Fprintf(&bars, "<text x='%.0f' y='%d'>%.*f×</text>\n", max(parity, x(c.Ratio))+6, y+11, decimals, c.Ratio)
			y += rowHeight
		}
	}
	var svg bytes.Buffer
	fmt.Fprintf(&svg, "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' font-family='sans-serif' font-size='12' fill='#222'>\n", width, y+12)
	svg.WriteString("<rect width='100%' height='100%' fill='#fff'/>\n")
	svg.WriteString("<text x='12' y='22' font-size='14' font-weight='bold'>How many times better Cistern is than each peer (log scale)</text>\n")
	for ratio := 0.25; ratio <= 16; ratio *= 2 {
		fmt.Fprintf(&svg, "<path d='M%.0f %dV%d' stroke='#ddd'/><text x='%[1]f' y='%[4]d' text-anchor='middle'>%[5]g×</text>\n",
			x(ratio), top, y, top-6, ratio)
	}
	return fmt.Appendf(svg.Bytes(), "%s</svg>\n", bars.Bytes())
}
