package simulation

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

// checkOutcome checks what a process was told against what has happened so far. A crashed one was told nothing.
func (l *ledger) checkOutcome(p *process) {
	o := &p.outcome
	if p.crashed || l.violation != nil {
		return
	}
	l.tracef("%s ends with version %d, error: %v", p.name, o.commit.Version, o.err)
	if o.err != nil {
		l.checkError(p)
	} else if o.commit.Version > 0 {
		l.checkSuccess(p)
	}
	for _, r := range o.reads {
		l.seen["read"]++
		l.expect(slices.ContainsFunc(l.visible(p, r.version), func(c contents) bool { return slices.Equal(r.rows, c.sorted()) }),
			"%s read rows that are not those of version %q: %v", p.name, r.version, r.rows)
	}
}

func (l *ledger) checkError(p *process) {
	r, err, explained := &p.request, p.outcome.err, false
	for _, kind := range []error{
		writer.ErrCommitUnknown, writer.ErrConflict, reader.ErrNoTable, reader.ErrNoVersion, reader.ErrCorrupt, errInjected, context.Canceled,
	} {
		l.count(kind.Error(), errors.Is(err, kind))
		explained = explained || errors.Is(err, kind)
	}
	lacksColumn := r.operation == schema.Delete && errors.Is(err, reader.ErrInvalid) &&
		slices.ContainsFunc(l.models[p.started:], func(m model) bool { return !m.noted })
	l.expect(explained || lacksColumn || errors.Is(err, context.DeadlineExceeded), "%s fails for no reason: %v", p.name, err)
	// Only a reader holds on to a version while it expires.
	l.expect(r.operation == reading || !errors.Is(err, reader.ErrCorrupt), "%s finds damage: %v", p.name, err)
	if refused, ok := errors.AsType[*writer.RefusedError](err); ok && refused.NeedsForce {
		l.seen["guard"]++
		rows := l.writes[refused.WriteID].author.request.contents
		l.expect(slices.ContainsFunc(l.models[p.started:], func(m model) bool { return rows.isMistakeOver(m.contents) }),
			"%s is refused a sound rebuild: %v", p.name, err)
	}
	if errors.Is(err, writer.ErrBatchSkipped) {
		l.seen["skipped batch"]++
		l.expect(l.models[l.version()].hasBatch(r.stream, r.batch) && !l.hasCommitted(r.stream, r.batch), "%s is refused a replay: %v", p.name, err)
	} else if errors.Is(err, writer.ErrConflict) && (r.operation == schema.Append || r.operation == schema.Delete) {
		began := p.beginning()
		l.expect(l.models[began].held || l.anySince(began, schema.Rebuild, schema.Rollback, schema.Hold, schema.Collect),
			"%s conflicts with commits that it should redo over: %v", p.name, err)
	}
}

func (l *ledger) checkSuccess(p *process) {
	r, commit, unchanged := &p.request, p.outcome.commit, p.outcome.commit.Unchanged
	l.expect(l.hasCommit(commit), "a commit is lost: %s was told of %+v", p.name, commit)
	if l.violation != nil {
		return
	}
	found := l.models[commit.Version]
	if r.operation == publishing || r.operation == schema.Hold || r.operation == schema.Release {
		l.expect(unchanged || commit.Version == p.landed, "a commit is lost: %s was told that it made version %d", p.name, commit.Version)
		unchanged = false
	}
	switch {
	case unchanged:
		l.seen[r.operation.String()+" unchanged"]++
		l.expect(commit.Version >= p.started, "%s found nothing to do in version %d, which was past", p.name, commit.Version)
		l.expect(r.stream != "" || r.operation == schema.Delete || r.operation == schema.Compact, "a commit is lost: %s is told of no change", p.name)
		l.expect(len(found.without(r.selectors).rows) == len(found.rows), "the rows are wrong: %s deletes nothing of version %d", p.name, commit.Version)
	case r.operation == publishing:
		l.expect(commit.WriteID == r.writeID, "a commit is lost: %s was told of another write", p.name)
	case r.operation == schema.Hold || r.operation == schema.Release:
		l.expect(found.held == (r.operation == schema.Hold), "a commit is lost: %s was told of %+v", p.name, commit)
	case r.operation == schema.Rebuild || r.operation == schema.Append: // a publisher may have got there first
		w := l.writes[commit.WriteID]
		l.expect(w != nil && w.author == p, "a commit is lost: %s was told of another's rows", p.name)
	default:
		l.expect(commit.Version == p.landed, "a commit is lost: %s was told of another's, version %d", p.name, commit.Version)
	}
	l.expect(r.stream == "" || found.hasBatch(r.stream, r.batch), "a batch is lost: %s was told that %d is in %v", p.name, r.batch, found.streams)
	l.count("unconfirmed batch", commit.Unconfirmed)
	l.expect(r.stream == "" || l.hasCommitted(r.stream, r.batch) || commit.Unconfirmed && l.models[commit.OldestVersion].hasBatch(r.stream, r.batch),
		"a batch is lost: %s was told that the skipped batch %d is a replay", p.name, r.batch)
	if merged := p.outcome.merged; merged.Version > 0 {
		l.expect(merged.Version == p.merged && l.hasCommit(merged), "a commit is lost: %s was told of %+v", p.name, merged)
	}
}

func (l *ledger) hasCommit(commit schema.Commit) bool {
	if commit.Version > l.version() {
		return false
	}
	made := l.commits[commit.Version-1]
	if commit.Unchanged {
		made = made.AsFound()
		made.Unconfirmed = commit.Unconfirmed
	}
	return reflect.DeepEqual(commit, made.Commit())
}

// hasCommitted reports whether a stream has ever been at a batch.
func (l *ledger) hasCommitted(stream string, batch int64) bool {
	return slices.ContainsFunc(l.models, func(m model) bool { return m.hasBatch(stream, batch) && m.streams[stream] == batch })
}

// visible returns what a reader of a version may see.
func (l *ledger) visible(p *process, version string) (visible []contents) {
	if w := l.writes[version]; w != nil {
		return []contents{w.author.request.contents}
	}
	for number := int64(1); number <= l.version(); number++ {
		if version == "" && number >= p.started || version == strconv.FormatInt(number, 10) {
			visible = append(visible, l.models[number].contents)
		}
	}
	return visible
}

// checkLanded requires a process that committed to have been told so. It waits for the end, since a swap may land
// after its process.
func (l *ledger) checkLanded(p *process) {
	if p.landed == 0 || p.crashed || l.violation != nil {
		return
	}
	o, commit := &p.outcome, l.commits[p.landed-1]
	told := o.err == nil && !o.commit.Unchanged || errors.Is(o.err, writer.ErrCommitUnknown)
	l.expect(told && o.commit.WriteID == commit.WriteID && o.commit.Version == commit.Version,
		"a plain failure committed: %s made version %d, and was told of %d, error: %v", p.name, commit.Version, o.commit.Version, o.err)
}
