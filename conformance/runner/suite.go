package main

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cistern/cistern/conformance/runner/internal/cases"
	"github.com/cistern/cistern/conformance/runner/internal/driver"
	"github.com/cistern/cistern/conformance/runner/internal/model"
)

// editionPrefix starts the name of the version that has an edition.
const editionPrefix = "edition="

// suite decides who writes and who reads each table. Its methods' errors are the runner's own: a driver's go in the report.
type suite struct {
	drivers []*driver.Driver
	filter  *regexp.Regexp
	dir     string
	report  *report
}

// subject is one table, in a row of the matrix.
type subject struct{ row, name, dir string }

// choose reports false if the filter leaves the table out.
func (s *suite) choose(row, name string) (subject, bool) {
	// The table is one level down, so that names which lead out of it have somewhere to go.
	return subject{row, name, filepath.Join(s.dir, row, name, "table")}, s.filter.MatchString(row + "/" + name)
}

func (s *suite) run() error {
	l, err := cases.Load()
	if err != nil {
		return err
	}
	err = cmp.Or(s.readRecorded("golden", l.Golden), s.readRecorded("vectors", l.Vectors), s.readRecorded("crafted", l.Crafted), s.alter(l.Golden))
	if err != nil {
		return err
	}
	for _, writer := range s.drivers {
		for _, h := range slices.Concat(l.Histories, l.Placements) {
			s.writeAndRead(writer.Name, h, writer)
		}
	}
	writers := slices.DeleteFunc(slices.Clone(s.drivers), func(d *driver.Driver) bool { return len(d.LacksToWrite("write")) > 0 })
	for _, first := range writers {
		for _, second := range writers {
			for _, h := range l.Histories {
				if first != second && len(h.Steps) > 1 {
					s.writeAndRead(first.Name+"+"+second.Name, h, first, second)
				}
			}
		}
	}
	return nil
}

func (s *suite) readRecorded(row string, tables []cases.Recorded) error {
	for _, recorded := range tables {
		if t, chosen := s.choose(row, recorded.Name); chosen {
			if err := recorded.Objects.Write(t.dir); err != nil {
				return err
			}
			s.readVersions(t, recorded.Steps)
		}
	}
	return nil
}

// readVersions has each driver read every version, staged write and edition that the steps have made.
func (s *suite) readVersions(t subject, steps []model.Step) {
	table := model.Replay(steps)
	needs := model.ReaderNeeds(steps...)
	current := reading{want: table.Current()}
	if len(table.Versions) == 0 {
		current = reading{mustFail: true, allowed: "no-table"}
	}
	s.read(t, current, needs)
	for _, version := range table.Versions[:max(0, len(table.Versions)-1)] {
		s.read(t, reading{version: strconv.FormatInt(version.Number, 10), want: version}, needs)
	}
	for _, id := range slices.Sorted(maps.Keys(table.Staged)) {
		s.read(t, reading{version: id, want: table.Staged[id]}, needs)
	}
	editions := table.Editions()
	for _, name := range slices.Sorted(maps.Keys(editions)) {
		s.read(t, reading{version: editionPrefix + name, want: editions[name]}, needs)
	}
	if len(editions) > 0 {
		s.read(t, reading{version: editionPrefix + "absent", mustFail: true, allowed: "no-version"}, needs)
	}
}

func (s *suite) read(t subject, r reading, needs []string) {
	if _, err := strconv.Atoi(r.version); err == nil {
		t.name = t.name + "@" + r.version
		needs = append(slices.Clip(needs), "versions")
	} else if strings.HasPrefix(r.version, editionPrefix) {
		t.name = t.name + "@" + r.version
		needs = append(slices.Clip(needs), "edition")
	} else if r.version != "" {
		t.name += "@staged"
		needs = append(slices.Clip(needs), "stage")
		if r.want.Incremental && !slices.Contains(needs, "incremental") {
			needs = append(needs, "incremental")
		}
	}
	checks := r.checks(t.dir)
	failures := make([]error, len(s.drivers))
	var readers sync.WaitGroup
	for i, reader := range s.drivers {
		if len(reader.Lacks(needs...)) == 0 {
			readers.Go(func() { failures[i] = r.run(reader, checks) })
		}
	}
	readers.Wait()
	for i, reader := range s.drivers {
		column := "read by " + reader.Name
		if lacks := reader.Lacks(needs...); len(lacks) > 0 {
			s.report.skip(t, column, reader.Name, lacks)
		} else {
			s.report.add(t, column, failures[i])
		}
	}
}

func (s *suite) writeAndRead(row string, h model.History, writers ...*driver.Driver) {
	if t, chosen := s.choose(row, h.Name); chosen {
		if steps := s.write(t, h, writers); steps != nil {
			s.readVersions(t, steps)
		}
	}
}

// write has the writers take turns, passing over one that lacks what a step needs. It returns the steps with their
// write ids, or nil if it made no sound table.
func (s *suite) write(t subject, h model.History, writers []*driver.Driver) []model.Step {
	var turns []*driver.Driver
	for i, step := range h.Steps {
		due := slices.Concat(writers[i%len(writers):], writers[:i%len(writers)])
		able := slices.IndexFunc(due, func(d *driver.Driver) bool { return len(d.LacksToWrite(step.WriterNeeds()...)) == 0 })
		if able < 0 {
			s.report.skip(t, writtenColumn, due[0].Name, due[0].LacksToWrite(step.WriterNeeds()...))
			return nil
		}
		turns = append(turns, due[able])
	}
	steps := slices.Clone(h.Steps)
	w := writing{dir: t.dir}
	for i := range steps {
		if err := w.take(turns[i], &steps[i]); err != nil {
			s.report.add(t, writtenColumn, fmt.Errorf("step %d, %s by %s: %w", i+1, steps[i].Op, turns[i].Name, err))
			return nil
		}
	}
	s.report.add(t, writtenColumn, nil)
	return steps
}
