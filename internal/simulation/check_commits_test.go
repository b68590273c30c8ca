package simulation

import (
	"maps"
	"slices"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// admit checks a new commit against those before it and against the model, and records it.
func (l *ledger) admit(p *process, next catalog.Version) {
	l.expect(next.Version == l.version()+1, "a commit is lost: version %d follows %d", next.Version, l.version())
	for _, earlier := range l.commits {
		l.expect(earlier.WriteID != next.WriteID, "a commit is doubled: as versions %d and %d", earlier.Version, next.Version)
	}
	l.checkAsked(p, next)
	if l.violation != nil {
		return
	}
	l.checkAllowed(p, next)
	want, sameLayers := l.predict(p, next), false
	if l.version() > 0 {
		parent := l.commits[l.version()-1]
		l.expect(next.TableID == parent.TableID && next.Oldest >= parent.Oldest && next.Watermark >= parent.Watermark,
			"version %d does not carry forward its parent's state", next.Version)
		sameLayers = slices.Equal(next.Layers, parent.Layers)
		l.expect(sameLayers || want.changed || next.Operation == schema.Compact, "version %d, a %s, changes the layers", next.Version, next.Operation)
		if w := l.writes[next.WriteID]; w != nil && w.overlay != nil {
			l.checkIncrement(w.overlay, parent, next)
		}
		l.count("incremental rebuild in full", next.Increment != nil && next.Increment.FullReason != "")
		l.count("merge above the bottom", next.Operation == schema.Compact && next.Layers[0] == parent.Layers[0])
		l.count("merge that catches up", next.Operation == schema.Compact &&
			len(slices.DeleteFunc(slices.Clone(next.Layers), func(layer format.Layer) bool { return slices.Contains(parent.Layers, layer) })) > 1)
		l.count("merge under newer layers", next.Operation == schema.Compact && next.Layers[len(next.Layers)-1].WriteID() != next.WriteID)
	}
	l.commits, l.models = append(l.commits, next), append(l.models, want)

	l.expect(maps.Equal(next.Streams, want.streams), "a stream is lost: version %d has %v, not %v", next.Version, next.Streams, want.streams)
	l.expect(next.Held == want.held, "version %d passes a hold, or makes one unasked", next.Version)
	l.expect(len(next.Layers) <= schema.MaxLayers, "version %d has %d layers", next.Version, len(next.Layers))
	l.expect((next.RowsVersion == next.Version) == want.changed, "version %d has the rows of version %d", next.Version, next.RowsVersion)
	l.expect(slices.EqualFunc(next.Schema.Columns, want.columns(), schema.Column.Equal), "version %d has the columns %v", next.Version, next.Schema.Columns)
	l.checkHistory()
	l.checkRetained()
	if !sameLayers || want.changed {
		l.checkRows(want)
	}
	l.expect(next.Written == int64(want.written), "the rows are wrong: version %d wrote %d, not %d", next.Version, next.Written, want.written)
}

// checkIncrement requires an incremental rebuild not to undo a compaction. Its rows are checked as any commit's are.
func (l *ledger) checkIncrement(overlay *format.Overlay, parent, next catalog.Version) {
	compacted := !slices.Equal(parent.Layers, overlay.Compared)
	l.expect(!compacted || catalog.CommonLayers(parent, next) == len(parent.Layers), "a commit is lost: version %d undoes a compaction", next.Version)
	l.count("incremental rebuild", len(overlay.Difference) > 0)
	l.count("incremental rebuild of no change", len(overlay.Difference) == 0)
	l.count("incremental rebuild that merges", overlay.Merged > 0)
	l.count("incremental rebuild after a compaction", compacted)
}

// checkAsked requires a commit to be the one that its process asked for, or a merge that goes with that.
func (l *ledger) checkAsked(p *process, next catalog.Version) {
	r := &p.request
	if next.Operation == schema.Compact && r.operation != schema.Compact {
		if r.compacts && p.merged == 0 && l.hasWriteOf(p) {
			p.merged = next.Version
			l.seen["merge after an append"]++
			return
		}
		full := slices.ContainsFunc(l.commits[max(p.started, 1)-1:], func(v catalog.Version) bool { return len(v.Layers) >= schema.MaxLayers-max(p.writes-1, 0) })
		l.expect(full, "%s merges layers unasked, as version %d", p.name, next.Version)
		l.seen["merge to make room"]++
		return
	}
	l.expect(p.landed == 0, "a commit is doubled: %s made the versions %d and %d", p.name, p.landed, next.Version)
	p.landed = next.Version
	asked := r.operation
	w := l.writes[next.WriteID]
	if asked == publishing && next.WriteID == r.writeID {
		asked = w.author.request.operation
		l.expect(w.author.request.stream == "", "a batch is published without its number, as version %d", next.Version)
		l.count("staged append", asked == schema.Append)
	} else if asked == schema.Rebuild || asked == schema.Append || asked == schema.Delete || asked == schema.Compact {
		l.expect(w != nil && w.author == p, "%s commits another's write as version %d", p.name, next.Version)
	}
	l.expect(next.Operation == asked, "%s made version %d, a %s", p.name, next.Version, next.Operation)
}

// hasWriteOf reports whether a process's write is committed, by that process or by a publisher.
func (l *ledger) hasWriteOf(p *process) bool {
	return slices.ContainsFunc(l.commits, func(v catalog.Version) bool { return l.writes[v.WriteID] != nil && l.writes[v.WriteID].author == p })
}

// checkAllowed requires that nothing which should have refused a commit has come before it.
func (l *ledger) checkAllowed(p *process, next catalog.Version) {
	r, parent := &p.request, l.models[l.version()]
	l.expect(!parent.held || slices.Contains([]schema.Operation{schema.Release, schema.Rollback, schema.Compact}, next.Operation),
		"a commit passes a hold: version %d, a %s", next.Version, next.Operation)
	l.count("merge under a hold", parent.held && next.Operation == schema.Compact)
	discardsSince := func(version int64) bool {
		return slices.ContainsFunc(l.models[version+1:], func(m model) bool { return m.changed })
	}
	switch next.Operation {
	case schema.Rebuild:
		l.expect(r.discardNewer || !discardsSince(l.writes[next.WriteID].author.beginning()), "a commit is lost: version %d discards rows unasked", next.Version)
		rows := l.writes[next.WriteID].author.request.contents
		judged := l.models[l.version():]
		if r.discardNewer { // what was read of an earlier base may stand
			judged = l.models[p.started:]
		}
		l.expect(r.force || slices.ContainsFunc(judged, func(m model) bool { return !rows.isMistakeOver(m.contents) }),
			"a mistake goes live: version %d", next.Version)
	case schema.Rollback:
		l.expect(r.rollback.From == 0 || !discardsSince(r.rollback.From), "a commit is lost: version %d discards rows unasked", next.Version)
		l.expect(r.rollback.To == 0 || r.rollback.To == next.Restored, "version %d restores %d, not %d", next.Version, next.Restored, r.rollback.To)
	case schema.Append, schema.Delete:
		began := l.writes[next.WriteID].author.beginning()
		l.expect(!l.anySince(began, schema.Rebuild, schema.Rollback), "a write passes a rebuild or a rollback: version %d began at %d", next.Version, began)
		l.expect(!parent.hasBatch(r.stream, r.batch), "a batch is doubled: version %d has %d of %v", next.Version, r.batch, parent.streams)
		l.count("delete in parts", next.Operation == schema.Delete && len(next.Layers) > len(l.commits[next.Version-2].Layers)+1)
		l.count("delete selects again", next.Operation == schema.Delete && p.writes > 1)
	}
}

// anySince reports whether a commit after a version has one of some operations.
func (l *ledger) anySince(version int64, operations ...schema.Operation) bool {
	return slices.ContainsFunc(l.commits[version:], func(v catalog.Version) bool { return slices.Contains(operations, v.Operation) })
}

// predict returns the model of a commit. It takes from the manifest only whose write it is, and a rollback's target.
func (l *ledger) predict(p *process, next catalog.Version) model {
	r, parent := &p.request, l.models[l.version()]
	m := model{contents: parent.contents, streams: parent.streams, held: parent.held}
	switch next.Operation {
	case schema.Rebuild:
		m.contents, m.changed = l.writes[next.WriteID].author.request.contents, true
	case schema.Append:
		added := l.writes[next.WriteID].author.request.contents
		m.contents, m.written = parent.overlaid(added), len(added.rows)
		m.changed = m.written > 0 || m.noted != parent.noted || next.Version == 1
		l.count("new column", m.noted != parent.noted && next.Version > 1 && !l.preparing)
		if r.stream != "" {
			m.streams = map[string]int64{}
			maps.Copy(m.streams, parent.streams)
			m.streams[r.stream] = r.batch
			l.seen["batch"]++
		}
	case schema.Delete:
		m.contents, m.changed = parent.without(r.selectors), true
		m.written = len(parent.rows) - len(m.rows)
		l.expect(m.written > 0, "the rows are wrong: version %d is a delete that selects nothing", next.Version)
	case schema.Rollback:
		m.contents, m.changed, m.held = l.models[next.Restored].contents, true, parent.held || r.rollback.Hold
	case schema.Hold, schema.Release:
		m.held = next.Operation == schema.Hold
	}
	return m
}

func (l *ledger) checkRows(want model) {
	if l.violation != nil || l.preparing {
		return
	}
	got, err := scanCurrent(l.ctx, l.store)
	l.expect(err == nil, "a retained version is broken: the new one: %v", err)
	l.expect(slices.Equal(got, want.sorted()), "the rows are wrong: version %d, a %s, has\n%v, not\n%v",
		l.version(), l.commits[l.version()-1].Operation, got, want.sorted())
}
