package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"
)

// series is one contender's measurements, a round each. Less is better.
type series struct {
	name        string
	samples     []float64
	allocations []float64
}

// result is a case's series, Cistern's first.
type result struct {
	name   string
	unit   string
	series []series
}

// comparison is a peer's measurement over Cistern's in the same round.
type comparison struct {
	Case  string  `json:"case"`
	Peer  string  `json:"peer"`
	Ratio float64 `json:"ratio"` // the median

	least, most float64
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func (r *result) comparisons() (all []comparison) {
	for _, peer := range r.series[1:] {
		ratios := make([]float64, len(peer.samples))
		for round, sample := range peer.samples {
			ratios[round] = sample / r.series[0].samples[round]
		}
		all = append(all, comparison{
			Case: r.name, Peer: peer.name, Ratio: math.Round(1000*median(ratios)) / 1000,
			least: slices.Min(ratios), most: slices.Max(ratios),
		})
	}
	return all
}

func printJSON(w io.Writer, results []result) error {
	encoder := json.NewEncoder(w)
	for _, r := range results {
		for _, c := range r.comparisons() {
			if err := encoder.Encode(c); err != nil {
				return err
			}
		}
	}
	return nil
}

func printTable(w io.Writer, results []result) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "case\tunit\tcistern\tallocs\tpeer\tpeer's\tratio\tspread")
	for _, r := range results {
		ours := r.series[0]
		allocations := ""
		if len(ours.allocations) > 0 {
			allocations = fmt.Sprintf("%.1f", median(ours.allocations))
		}
		lead := fmt.Sprintf("%s\t%s\t%s\t%s", r.name, r.unit, figure(median(ours.samples)), allocations)
		if len(r.series) == 1 {
			fmt.Fprintf(table, "%s\t\t\t\t%s-%s, %s rows/s\n", lead,
				figure(slices.Min(ours.samples)), figure(slices.Max(ours.samples)), figure(1e9/median(ours.samples)))
		}
		for i, c := range r.comparisons() {
			fmt.Fprintf(table, "%s\t%s\t%s\t%.2f\t%.2f-%.2f\n", lead,
				c.Peer, figure(median(r.series[i+1].samples)), c.Ratio, c.least, c.most)
			lead = "\t\t\t"
		}
	}
	return table.Flush()
}

func figure(v float64) string {
	if v >= 100 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.2f", v)
}
