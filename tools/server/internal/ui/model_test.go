package ui_test

import (
	"slices"

	"github.com/cistern/cistern/schema"
)

// state is one version of a table whose ids are always 0 to 3.
type state struct {
	operation schema.Operation
	writeID   string
	texts     [4]string
	held      bool
}

// model is a table's history, by version. It shares no code with the catalog.
type model []state

func (m model) version() int { return len(m) - 1 }

func (m model) now() state { return m[m.version()] }

// since returns the versions after one that are any of some operations, newest first.
func (m model) since(after int, operations ...schema.Operation) (versions []int) {
	for version := m.version(); version > after; version-- {
		if slices.Contains(operations, m[version].operation) {
			versions = append(versions, version)
		}
	}
	return versions
}

func (m model) rowChangesSince(after int) []int {
	return m.since(after, schema.Rebuild, schema.Append, schema.Rollback)
}

func (m model) holdChangedSince(seen int) bool {
	return slices.ContainsFunc(m[seen:], func(s state) bool { return s.held != m.now().held })
}

// stagedWrite is a rebuild of every row, or an append of row 0.
type stagedWrite struct {
	operation schema.Operation
	id, text  string
	began     int
}

// change is what an operator asks for, having seen a version.
type change struct {
	verb string
	seen int

	write   stagedWrite // to publish
	discard bool

	to   int // to roll back to
	hold bool
}

type result string

const (
	landed    result = "landed"
	unchanged result = "unchanged"
	refused   result = "refused"
)

// report is what an operator is told.
type report struct {
	result  result
	version int // that was made or, if nothing changed, that is served
	dropped []int
}

// judge returns what must be said of a change and, if it lands, the next state.
func (m model) judge(c change) (report, state) {
	next := state{texts: m.now().texts, held: m.now().held}
	said := report{result: landed, version: m.version() + 1}
	var allowed bool
	switch c.verb {
	case "hold":
		next.operation, next.held = schema.Hold, true
		allowed = !m.holdChangedSince(c.seen)
	case "release":
		next.operation, next.held = schema.Release, false
		allowed = !m.holdChangedSince(c.seen) && m.since(c.seen, schema.Rollback) == nil
	case "rollback":
		next.operation, next.texts, next.held = schema.Rollback, m[c.to].texts, next.held || c.hold
		said.dropped = m.rowChangesSince(c.to)
		allowed = m.rowChangesSince(c.seen) == nil && (!c.hold || m.now().held || !m.holdChangedSince(c.seen))
	default:
		next.operation, next.writeID, next.texts[0] = c.write.operation, c.write.id, c.write.text
		allowed = !next.held && m.since(c.write.began, schema.Rebuild, schema.Rollback) == nil
	}
	if next.operation == schema.Rebuild {
		next.texts = [4]string(slices.Repeat([]string{c.write.text}, 4))
		said.dropped = m.rowChangesSince(c.write.began)
		allowed = !next.held && (said.dropped == nil || c.discard && m.rowChangesSince(c.seen) == nil)
	}
	switch {
	case c.verb == "publish" && m.has(c.write), (c.verb == "hold" || c.verb == "release") && next.held == m.now().held:
		return report{result: unchanged, version: m.version()}, state{}
	case !allowed:
		return report{result: refused}, state{}
	default:
		return said, next
	}
}

func (m model) has(write stagedWrite) bool {
	return slices.ContainsFunc(m, func(s state) bool { return s.writeID == write.id })
}
