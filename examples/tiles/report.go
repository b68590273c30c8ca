package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"
)

func reportUploads(out io.Writer, uploads []activity, topic string) {
	if len(uploads) > 0 {
		ids := map[string]bool{}
		for _, a := range uploads {
			ids[a.ID] = true
		}
		fmt.Fprintf(out, "Uploading %d activities, as %d messages.\n", len(ids), len(uploads))
	}
	fmt.Fprintf(out, "Streaming the topic %q into the table, with Spark.\n", topic)
}

func reportSearch(out io.Writer, s search, queries int, found finding, took time.Duration, zone *time.Location) {
	fmt.Fprintf(out, "Searched %s %s.\n", s.area, span(s.from, s.to, zone))
	fmt.Fprintf(out, "One scan of version %d, for %d pairs of a tile and a week, gave %d rows of %d activities in %.1f ms.\n",
		found.version, queries, found.rows, len(found.visits), took.Seconds()*1000)
}

// reportGroups quotes the ids, which are anyone's text.
func reportGroups(out io.Writer, found finding, groups []group, zone *time.Location) {
	alone := maps.Clone(found.visits)
	for _, g := range groups {
		fmt.Fprintf(out, "\nTogether %s:\n", span(g.from, g.to, zone))
		for _, m := range g.members {
			fmt.Fprintf(out, "  %q, for %d%% of its %d microtiles\n", m.id, 100*m.accompanied/m.way, m.way)
			delete(alone, m.id)
		}
	}
	if len(alone) > 0 {
		fmt.Fprintln(out, "\nAlone:")
	}
	for line := range slices.Chunk(slices.Sorted(maps.Keys(alone)), 8) {
		fmt.Fprint(out, " ")
		for _, id := range line {
			fmt.Fprintf(out, " %q", id)
		}
		fmt.Fprintln(out)
	}
}

func span(from, to time.Time, zone *time.Location) string {
	const layout = time.DateTime + " MST"
	return fmt.Sprintf("from %s to %s", from.In(zone).Format(layout), to.In(zone).Format(layout))
}
