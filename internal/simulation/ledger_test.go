package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

// coverage counts the faults and outcomes that runs have met.
type coverage map[string]int

// ledger makes every change to the store, remembers what really happened, and checks the invariants.
type ledger struct {
	ctx   context.Context
	store *memory

	commits   []*format.Manifest // version 1 first, expired ones too
	writes    []schema.Commit    // every one that was ever staged
	created   map[string]bool
	processes []*process

	seen      coverage
	trace     []string
	violation error // the first
}

func newLedger(ctx context.Context, seen coverage) ledger {
	return ledger{ctx: context.WithoutCancel(ctx), store: newMemory(), created: map[string]bool{}, seen: seen}
}

func (l *ledger) tracef(format string, args ...any) {
	if l.violation == nil {
		l.trace = append(l.trace, fmt.Sprintf(format, args...))
	}
}

func (l *ledger) expect(holds bool, otherwise string, args ...any) {
	if !holds && l.violation == nil {
		l.violation = fmt.Errorf(otherwise, args...)
	}
}

func (l *ledger) create(name string, data []byte) error {
	l.expect(!l.created[name] && name != format.PointerPath, "an object is overwritten: %s", name)
	l.created[name] = true
	err := l.store.Create(l.ctx, name, bytes.NewReader(data))
	if writeID := format.WriteOfRangeIndex(name); writeID != "" {
		if write, err := catalog.LoadWrite(l.ctx, l.store, writeID); err == nil {
			l.writes = append(l.writes, write.Commit())
		}
		l.checkStaged()
	}
	return err
}

func (l *ledger) remove(names []string) error {
	err := l.store.Delete(l.ctx, names)
	l.checkRetained()
	l.checkStaged()
	return err
}

func (l *ledger) swap(p *process, name string, data []byte, tag string) error {
	l.expect(name == format.PointerPath, "an object is overwritten: %s", name)
	if err := l.store.Swap(l.ctx, name, data, tag); err != nil {
		return err
	}
	current, err := catalog.Current(l.ctx, l.store)
	if l.expect(err == nil, "a retained version is broken: the new one: %v", err); err != nil {
		return nil //nolint:nilerr // the swap itself succeeded
	}
	l.tracef("COMMIT %d by %s: %s of %s, %+v", current.Version, p.name, current.Operation, current.Metadata["label"], current.State)
	l.seen[current.Operation.String()]++
	l.checkSuccessor(current.Manifest)
	l.commits, p.landed = append(l.commits, current.Manifest), append(p.landed, current.Version)
	l.expect(len(p.landed) == 1, "a commit is doubled: %s made the versions %d", p.name, p.landed)
	l.checkRetained()
	return nil
}

func (l *ledger) label(version int64) string { return l.commits[version-1].Metadata["label"] }

// checkSuccessor checks a new commit against those before it.
func (l *ledger) checkSuccessor(next *format.Manifest) {
	l.expect(next.Version == int64(len(l.commits))+1, "a commit is lost: version %d follows %d", next.Version, len(l.commits))
	for _, earlier := range l.commits {
		l.expect(earlier.WriteID != next.WriteID, "a commit is doubled: as versions %d and %d", earlier.Version, next.Version)
	}
	if len(l.commits) == 0 || l.violation != nil {
		return
	}
	parent := l.commits[len(l.commits)-1]
	l.expect(next.TableID == parent.TableID && next.Oldest >= parent.Oldest && next.Watermark >= parent.Watermark,
		"version %d does not carry forward its parent's state", next.Version)
	l.expect(!parent.Held || next.Operation == schema.Release || next.Operation == schema.Rollback && next.Held,
		"version %d passes a hold", next.Version)
	switch next.Operation {
	case schema.Rebuild:
	case schema.Rollback:
		l.expect(slices.Equal(next.Layers, l.commits[next.Restored-1].Layers), "version %d restores other rows than it says", next.Version)
	default:
		l.expect(slices.Equal(next.Layers, parent.Layers), "a commit is lost: version %d, a %s, changes the rows", next.Version, next.Operation)
	}
}

// checkRetained requires the history to be the ledger's, and every version in it to verify.
func (l *ledger) checkRetained() {
	if len(l.commits) == 0 || l.violation != nil {
		return
	}
	retained := l.commits[l.commits[len(l.commits)-1].Oldest-1:]
	history, err := admin.History(l.ctx, l.store)
	l.expect(err == nil, "a retained version is broken: %v", err)
	slices.Reverse(history)
	l.expect(slices.EqualFunc(history, retained, func(c schema.Commit, m *format.Manifest) bool { return c.WriteID == m.WriteID }),
		"a commit is lost: the history is %v", history)
	verified := map[format.Layer]bool{}
	for _, version := range retained {
		if !verified[version.Layers[0]] {
			verified[version.Layers[0]] = true
			err := admin.Verify(l.ctx, l.store, strconv.FormatInt(version.Version, 10))
			l.expect(err == nil, "a retained version is broken: %d: %v", version.Version, err)
		}
	}
}

// checkStaged requires every write that is offered for publishing to be whole and unpublished.
func (l *ledger) checkStaged() {
	staged, err := admin.Staged(l.ctx, l.store)
	l.expect(err == nil, "a staged write is broken: %v", err)
	for _, write := range staged {
		err := admin.Verify(l.ctx, l.store, write.WriteID)
		l.expect(err == nil, "a staged write is broken: %v", err)
		l.expect(!slices.ContainsFunc(l.commits, func(m *format.Manifest) bool { return m.WriteID == write.WriteID }),
			"the published write %s is shown as staged", write.WriteID)
	}
}

// checkOutcome checks what a process was told against what has happened so far. A crashed one was told nothing.
func (l *ledger) checkOutcome(p *process) {
	o := &p.outcome
	if p.crashed || l.violation != nil {
		return
	}
	l.tracef("%s ends with version %d, error: %v", p.name, o.commit.Version, o.err)
	for _, kind := range []error{writer.ErrCommitUnknown, writer.ErrConflict, reader.ErrNoVersion, reader.ErrCorrupt} {
		if errors.Is(o.err, kind) {
			l.seen[kind.Error()]++
		}
	}
	// Only a reader holds on to a version while it expires.
	l.expect(o.operation == reading || !errors.Is(o.err, reader.ErrCorrupt), "%s finds damage: %v", p.name, o.err)
	if o.err == nil && o.commit.Version > 0 {
		l.expect(o.commit.Version <= int64(len(l.commits)) && reflect.DeepEqual(o.commit, l.commits[o.commit.Version-1].Commit()),
			"a commit is lost: %s was told of %+v", p.name, o.commit)
		l.expect(o.label == "" || o.label == o.commit.Metadata["label"], "a commit is lost: %s was told of another's rows", p.name)
	}
	for _, r := range o.reads {
		l.seen["read"]++
		l.expect(slices.ContainsFunc(l.labelsOf(r.version), func(label string) bool { return slices.Equal(r.rows, rowsOf(label)) }),
			"%s read rows that are not those of version %q: %v", p.name, r.version, r.rows)
	}
}

// labelsOf returns the labels of the rows that a reader of a version may see.
func (l *ledger) labelsOf(version string) (labels []string) {
	for _, commit := range l.commits {
		if version == "" || version == strconv.FormatInt(commit.Version, 10) {
			labels = append(labels, l.label(commit.Version))
		}
	}
	for _, write := range l.writes {
		if version == write.WriteID {
			labels = append(labels, write.Metadata["label"])
		}
	}
	return labels
}

// checkLanded checks the commit that a process made. It waits for the end, since a swap may land after its process.
func (l *ledger) checkLanded(p *process) {
	if len(p.landed) == 0 {
		return
	}
	o, commit := &p.outcome, l.commits[p.landed[0]-1]
	told := o.err == nil || errors.Is(o.err, writer.ErrCommitUnknown)
	l.expect(p.crashed || told && o.commit.WriteID == commit.WriteID && o.commit.Version == commit.Version,
		"a plain failure committed: %s made version %d, and was told of %d, error: %v", p.name, commit.Version, o.commit.Version, o.err)
	l.expect(o.operation == commit.Operation, "%s made version %d, a %s", p.name, commit.Version, commit.Operation)
	since := o.from
	if o.operation == schema.Rebuild && !o.discardNewer {
		since = format.WriteBase(commit.WriteID)
	} else if since == 0 {
		return
	}
	for _, between := range l.commits[since : commit.Version-1] {
		l.expect(!between.Operation.ChangesRows(), "a commit is lost: version %d discards %d unasked", commit.Version, between.Version)
	}
}

// checkEnd checks every process, and then that one collection leaves nothing but the current rows.
func (l *ledger) checkEnd() {
	for _, p := range l.processes {
		if l.violation == nil {
			l.checkLanded(p)
		}
	}
	if len(l.commits) == 0 || l.violation != nil {
		return
	}
	_, releaseErr := admin.SetHold(l.ctx, l.store, false)
	_, gcErr := admin.GC(l.ctx, l.store, &admin.GCOptions{Retain: new(time.Duration(0))})
	l.expect(releaseErr == nil && gcErr == nil && admin.Verify(l.ctx, l.store, "") == nil, "the last collection fails: %v", errors.Join(releaseErr, gcErr))
	layer := l.commits[len(l.commits)-1].Layers[0].WriteID()
	l.expect(slices.Equal(l.store.names(format.DataPrefix), l.store.names(format.FilePath(layer, ""))), "the last collection leaves garbage")
}
