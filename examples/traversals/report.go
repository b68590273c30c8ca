package main

import (
	"fmt"
	"io"
	"time"
)

const stepLine = "%-20v  %7v  %-16v  %6v  %8v  %10v  %6v\n"

func printHeading(w io.Writer, q question) {
	fmt.Fprintf(w, "Counting from %s until just before %s.\n\n", q.from.Format(time.RFC3339Nano), q.to.Format(time.RFC3339Nano))
	fmt.Fprintf(w, stepLine, "after Spark's", "version", "map", "edges", "counts", "traversals", "ms")
}

func printStep(w io.Writer, s step, a answer, took time.Duration) {
	traversals := 0
	for _, c := range a.counts {
		traversals += c.traversals
	}
	fmt.Fprintf(w, stepLine, s, a.version, a.roadMap.id, a.edges, len(a.counts), traversals, took.Milliseconds())
}

func printBusiest(w io.Writer, a answer) {
	trips := map[*edge]int{}
	var busiest *edge
	for _, c := range a.counts {
		trips[c.edge] += c.trips
		if trips[c.edge] > trips[busiest] {
			busiest = c.edge
		}
	}
	if busiest == nil {
		fmt.Fprint(w, "\nNo trip is in that window and area.\n\n")
		return
	}
	fmt.Fprintf(w, "\nThe busiest edge of version %d is %d, %q, with these trips:\n", a.version, busiest.id, busiest.name)
	for _, c := range a.counts {
		if c.edge == busiest {
			fmt.Fprintf(w, "%6d  %-8q  %q\n", c.trips, c.activityType, c.purpose)
		}
	}
	fmt.Fprintln(w)
}
