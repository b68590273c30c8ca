package simulation

import (
	"errors"
	"slices"
	"time"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

func (l *ledger) retained() []catalog.Version {
	if l.version() == 0 || l.violation != nil || l.preparing {
		return nil
	}
	return l.commits[l.commits[l.version()-1].Oldest-1:]
}

// checkHistory requires the table's history to be the ledger's.
func (l *ledger) checkHistory() {
	retained := l.retained()
	if retained == nil {
		return
	}
	history, err := admin.History(l.ctx, l.store)
	l.expect(err == nil, "a retained version is broken: %v", err)
	slices.Reverse(history)
	l.expect(slices.EqualFunc(history, retained, func(c schema.Commit, v catalog.Version) bool { return c.WriteID == v.WriteID }),
		"a commit is lost: the history is %v", history)
}

// checkRetained requires every retained version to be whole.
func (l *ledger) checkRetained() {
	checked := map[string]bool{}
	for _, version := range l.retained() {
		l.expect(l.store.has(version.Ref.Path), "a retained version is broken: %s is missing", version.Ref.Path)
		for _, layer := range version.Layers {
			if !checked[layer.Path] {
				checked[layer.Path] = true
				err := l.verify(layer.WriteID())
				l.expect(err == nil, "a retained version is broken: %d: %v", version.Version, err)
			}
		}
	}
}

// verify reads a write only once, since no object is overwritten. After that it is enough that they are all there.
func (l *ledger) verify(writeID string) error {
	w := l.writes[writeID]
	if w == nil {
		return errors.New("nobody finished write " + writeID)
	}
	for _, path := range w.paths {
		if !l.store.has(path) {
			return errors.New(path + " is missing")
		}
	}
	if w.verified {
		return nil
	}
	w.verified = true
	return admin.Verify(l.ctx, l.store, writeID)
}

// checkStaged requires every write that is offered for publishing to be whole and unpublished, and to be a rebuild or
// an append outside any stream.
func (l *ledger) checkStaged() {
	if l.violation != nil || l.preparing {
		return
	}
	staged, err := admin.Staged(l.ctx, l.store)
	l.expect(err == nil, "a staged write is broken: %v", err)
	for _, write := range staged {
		err := l.verify(write.WriteID)
		l.expect(err == nil, "a staged write is broken: %v", err)
		l.expect(!slices.ContainsFunc(l.commits, func(v catalog.Version) bool { return v.WriteID == write.WriteID }),
			"the published write %s is shown as staged", write.WriteID)
		l.expect(slices.Contains(l.written, write.WriteID) && l.writes[write.WriteID].author.request.stream == "",
			"write %s is shown as staged, but only its author may commit it", write.WriteID)
	}
}

// checkLastCollection requires one collection to leave the current rows, and nothing else.
func (l *ledger) checkLastCollection() {
	if l.version() == 0 || l.violation != nil {
		return
	}
	_ = l.store.Delete(l.ctx, []string{format.MarkerPath}) // its lease would be waited out in real time
	_, releaseErr := admin.SetHold(l.ctx, l.store, false)
	_, gcErr := admin.GC(l.ctx, l.store, &admin.GCOptions{Retain: new(time.Duration(0))})
	l.expect(releaseErr == nil && gcErr == nil, "the last collection fails: %v", errors.Join(releaseErr, gcErr))
	history, historyErr := admin.History(l.ctx, l.store)
	err := errors.Join(historyErr, admin.Verify(l.ctx, l.store, ""))
	l.expect(err == nil, "a retained version is broken: by the last collection: %v", err)
	l.checkRows(l.models[l.version()])
	var needed []string
	for _, layer := range l.commits[l.version()-1].Layers {
		needed = append(needed, l.writes[layer.WriteID()].paths...)
	}
	slices.Sort(needed)
	l.expect(slices.Equal(l.store.names(format.DataPrefix), needed), "the last collection leaves garbage: %v", l.store.names(""))
	for _, path := range l.store.names(format.ManifestPrefix) {
		l.expect(len(history) > 0 && format.PathVersion(path) >= history[len(history)-1].Version, "the last collection leaves garbage: %s", path)
	}
}
