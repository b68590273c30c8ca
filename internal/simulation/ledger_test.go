package simulation

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// coverage counts the faults and outcomes that runs have met.
type coverage map[string]int

// ledger makes every change to the store, remembers what really happened, and checks the invariants.
type ledger struct {
	ctx   context.Context
	store *memory

	commits   []catalog.Version // version 1 first, expired ones too
	models    []model           // by version, from 0
	writes    map[string]*write // every one that was ever finished
	written   []string          // the ids of the rebuilds and appends among them
	created   map[string]bool
	processes []*process

	preparing bool // the slow checks can wait
	seen      coverage
	trace     []string
	violation error // the first
}

type write struct {
	author   *process
	paths    []string
	overlay  *format.Overlay // of an incremental rebuild
	verified bool
}

func newLedger(ctx context.Context, seen coverage) ledger {
	return ledger{
		ctx: context.WithoutCancel(ctx), store: newMemory(), seen: seen,
		models: []model{{}}, writes: map[string]*write{}, created: map[string]bool{},
	}
}

func (l *ledger) version() int64 { return int64(len(l.commits)) }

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

func (l *ledger) count(event string, happened bool) {
	if happened {
		l.seen[event]++
	}
}

func (l *ledger) create(p *process, name string, data []byte) error {
	l.expect(!l.created[name] && name != format.PointerPath, "an object is overwritten: %s", name)
	l.created[name] = name != format.MarkerPath // the one name that is used again
	l.count("marker", name == format.MarkerPath)
	err := l.store.Create(l.ctx, name, bytes.NewReader(data))
	if format.WriteOfRangeIndex(name) != "" {
		l.noteWrite(p, name, data)
	}
	return err
}

func (l *ledger) noteWrite(p *process, name string, rangeIndex []byte) {
	index, err := format.DecodeRangeIndex(rangeIndex)
	l.expect(err == nil, "a staged write is broken: %v", err)
	if err != nil {
		return
	}
	w := &write{author: p, paths: []string{name}}
	for i := range index.Files {
		w.paths = append(w.paths, format.FilePath(index.WriteID, index.Files[i].Name))
	}
	if index.Overlay != nil {
		w.overlay = index.Overlay
		for _, layer := range index.Overlay.Layers() {
			w.paths = append(w.paths, l.writes[layer.WriteID()].paths...)
		}
	}
	l.writes[index.WriteID] = w
	if index.Operation == p.request.operation && (index.Operation == schema.Rebuild || index.Operation == schema.Append) {
		l.written = append(l.written, index.WriteID)
	}
	p.writes++
	l.checkStaged()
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
	l.expect(err == nil, "a retained version is broken: the new one: %v", err)
	if l.violation != nil {
		return nil //nolint:nilerr // the swap itself succeeded
	}
	l.tracef("COMMIT %d by %s: %s of %s, %d layers, %+v", current.Version, p.name, current.Operation, current.WriteID, len(current.Layers), current.State)
	l.count(current.Operation.String(), !l.preparing)
	l.admit(p, current)
	return nil
}

// direct is the store of a process that meets no faults and has no rivals.
type direct struct {
	store.Store
	p *process
}

func (d direct) Create(_ context.Context, name string, r io.Reader) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	return d.p.world.create(d.p, name, data)
}

func (d direct) Swap(_ context.Context, name string, data []byte, tag string) error {
	return d.p.world.swap(d.p, name, data, tag)
}
