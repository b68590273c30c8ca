package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

const writtenColumn = "written"

// report prints failures as they come, and at the end what was skipped and the matrix.
type report struct {
	out           io.Writer
	rows, columns []string
	cells         map[[2]string]*tally
	total         tally
	// skipped has the cases for each of reasons.
	skipped map[string][]string
	reasons []string
}

type tally struct{ passed, failed, skipped int }

func (t tally) String() string {
	var parts []string
	for i, count := range []int{t.passed, t.failed, t.skipped} {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", []string{"ok", "FAILED", "skipped"}[i]))
		}
	}
	if parts == nil {
		return "-"
	}
	return strings.Join(parts, ", ")
}

func newReport(out io.Writer) *report {
	return &report{out: out, columns: []string{writtenColumn}, cells: map[[2]string]*tally{}, skipped: map[string][]string{}}
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (r *report) cell(row, column string) *tally {
	r.rows = appendNew(r.rows, row)
	r.columns = appendNew(r.columns, column)
	at := [2]string{row, column}
	if r.cells[at] == nil {
		r.cells[at] = new(tally)
	}
	return r.cells[at]
}

func (r *report) add(t subject, column string, failure error) {
	if failure == nil {
		r.cell(t.row, column).passed++
		r.total.passed++
		return
	}
	r.cell(t.row, column).failed++
	r.total.failed++
	fmt.Fprintf(r.out, "FAIL %s/%s, %s: %s\n", t.row, t.name, column, strings.ReplaceAll(failure.Error(), "\n", "\n    "))
}

func (r *report) skip(t subject, column, driver string, lacks []string) {
	r.cell(t.row, column).skipped++
	r.total.skipped++
	name := t.row + "/" + t.name
	if slices.Contains(lacks, "read") {
		lacks = []string{"read"}
		name = "every read"
	} else if slices.Contains(lacks, "write") {
		lacks = []string{"write"}
		name = "every write"
	}
	reason := fmt.Sprintf("%s lacks %s", driver, strings.Join(lacks, " and "))
	r.reasons = appendNew(r.reasons, reason)
	r.skipped[reason] = appendNew(r.skipped[reason], name)
}

// print reports whether the suite has passed.
func (r *report) print() bool {
	for _, reason := range r.reasons {
		fmt.Fprintf(r.out, "SKIP %s: %s\n", reason, strings.Join(r.skipped[reason], " "))
	}
	matrix := tabwriter.NewWriter(r.out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(matrix, "\nwriter\t%s\n", strings.Join(r.columns, "\t"))
	for _, row := range r.rows {
		line := []string{row}
		for _, column := range r.columns {
			line = append(line, r.cell(row, column).String())
		}
		fmt.Fprintln(matrix, strings.Join(line, "\t"))
	}
	_ = matrix.Flush() // the exit status still gives the result
	switch {
	case r.total.failed > 0:
		fmt.Fprintf(r.out, "\nFAIL: %s\n", r.total)
	case r.total.passed == 0:
		fmt.Fprintln(r.out, "\nFAIL: no case ran")
	default:
		fmt.Fprintf(r.out, "\nPASS: %s\n", r.total)
	}
	return r.total.failed == 0 && r.total.passed > 0
}
