package format

import (
	"maps"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format/fb"
	"github.com/cistern/cistern/schema"
)

const manifestMagic = "CSTM"

// Manifest is one commit.
type Manifest struct {
	Header
	State
	Version   int64
	Restored  int64   // in a rollback, the version whose rows it serves again
	Written   int64   // in an append or a delete, the rows or keys of its write
	Layers    []Layer // oldest first
	Ancestors []Ref   // at AncestorVersions
	// Streams maps each stream to its last batch. Manifests share the map, so it must never be changed.
	Streams map[string]int64
	// RecentWrites has the WriteCRC of the parent's write id, then of its parent's, and so on. It may stop anywhere.
	RecentWrites []uint32
}

// forgetEntry is the id under which ForgetVersion is stored among the streams. No real stream can have it. A writer
// that does not know about forgetting copies every stream forward, whereas it would drop a new field.
const forgetEntry = ""

// WriteCRC returns what stands for a write id in RecentWrites.
func WriteCRC(writeID string) uint32 { return Checksum(0, []byte(writeID)) }

// State is what each commit copies from its parent, apart from the fields that it changes.
type State struct {
	RowsVersion   int64 // the latest version that changed the rows
	ResetVersion  int64 // the latest rebuild or rollback, or 0
	Oldest        int64 // earlier versions have expired
	Watermark     int64 // writes that began at an earlier version can no longer be published
	ForgetVersion int64 // the latest that forgot streams, or 0
	Held          bool
}

// Layer is a manifest's reference to a range index.
type Layer struct {
	Ref
	Rows, Bytes, Dead int64
}

// WriteID returns the id of the write that made the layer.
func (l *Layer) WriteID() string { return WriteOfRangeIndex(l.Path) }

// AncestorVersions lists the manifests that a version's manifest refers to: its parent, then the parent
// with its lowest set bit cleared, again and again. Any earlier version is then O(log n) reads away.
func AncestorVersions(version int64) (versions []int64) {
	for v := version - 1; v > 0; v &= v - 1 {
		versions = append(versions, v)
	}
	return versions
}

// Commit describes the manifest. It shares nothing with m.
func (m *Manifest) Commit() schema.Commit {
	var rows, bytes int64
	for _, layer := range m.Layers {
		rows += layer.Rows
		bytes += layer.Bytes
	}
	commit := m.Header.Commit(rows, bytes)
	commit.Version = m.Version
	commit.Restored = m.Restored
	commit.Held = m.Held
	commit.OldestVersion = m.Oldest
	commit.Written = m.Written
	return commit
}

// Encode returns the manifest's bytes.
func (m *Manifest) Encode() ([]byte, error) {
	b := flatbuffers.NewBuilder(0)
	header := m.encode(b)
	layers := vectorOf(b, m.Layers, encodeLayer)
	ancestors := vectorOf(b, m.Ancestors, encodeAncestor)
	streams := m.encodeStreams(b)
	recentWrites := m.encodeRecentWrites(b)
	fb.ManifestStart(b)
	fb.ManifestAddRecentWrites(b, recentWrites)
	fb.ManifestAddVersion(b, m.Version)
	fb.ManifestAddRowsVersion(b, m.RowsVersion)
	fb.ManifestAddOldestVersion(b, m.Oldest)
	fb.ManifestAddWatermark(b, m.Watermark)
	fb.ManifestAddRestoredVersion(b, m.Restored)
	fb.ManifestAddResetVersion(b, m.ResetVersion)
	fb.ManifestAddWritten(b, m.Written)
	fb.ManifestAddStreams(b, streams)
	fb.ManifestAddRequirements(b, header.requirements)
	fb.ManifestAddTableId(b, header.tableID)
	fb.ManifestAddWrite(b, header.write)
	fb.ManifestAddSchema(b, header.schema)
	fb.ManifestAddLayers(b, layers)
	fb.ManifestAddAncestors(b, ancestors)
	fb.ManifestAddHeld(b, m.Held)
	return seal(manifestMagic, b, fb.ManifestEnd(b), "manifest")
}

func encodeLayer(b *flatbuffers.Builder, layer Layer) flatbuffers.UOffsetT {
	writeID := b.CreateString(layer.WriteID())
	fb.LayerStart(b)
	fb.LayerAddRows(b, layer.Rows)
	fb.LayerAddBytes(b, layer.Bytes)
	fb.LayerAddDead(b, layer.Dead)
	fb.LayerAddWriteId(b, writeID)
	fb.LayerAddLength(b, layer.Length)
	fb.LayerAddCrc32c(b, layer.CRC)
	return fb.LayerEnd(b)
}

func (m *Manifest) encodeStreams(b *flatbuffers.Builder) flatbuffers.UOffsetT {
	entries := map[string]int64{}
	maps.Copy(entries, m.Streams)
	if m.ForgetVersion > 0 {
		entries[forgetEntry] = m.ForgetVersion
	}
	if len(entries) == 0 {
		return 0
	}
	return vectorOf(b, slices.Sorted(maps.Keys(entries)), func(b *flatbuffers.Builder, stream string) flatbuffers.UOffsetT {
		id := b.CreateString(stream)
		fb.StreamStart(b)
		fb.StreamAddBatch(b, entries[stream])
		fb.StreamAddId(b, id)
		return fb.StreamEnd(b)
	})
}

func (m *Manifest) encodeRecentWrites(b *flatbuffers.Builder) flatbuffers.UOffsetT {
	if len(m.RecentWrites) == 0 {
		return 0
	}
	fb.ManifestStartRecentWritesVector(b, len(m.RecentWrites))
	for _, crc := range slices.Backward(m.RecentWrites) {
		b.PrependUint32(crc)
	}
	return b.EndVector(len(m.RecentWrites))
}

func encodeAncestor(b *flatbuffers.Builder, ancestor Ref) flatbuffers.UOffsetT {
	path := b.CreateString(ancestor.Path)
	fb.AncestorStart(b)
	fb.AncestorAddPath(b, path)
	fb.AncestorAddLength(b, ancestor.Length)
	fb.AncestorAddCrc32c(b, ancestor.CRC)
	return fb.AncestorEnd(b)
}

// DecodeManifest checks and decodes a manifest.
func DecodeManifest(data []byte) (*Manifest, error) {
	return unseal(manifestMagic, data, "manifest", func(d *decoder, body []byte) (*Manifest, error) {
		source := fb.GetRootAsManifest(body, 0)
		header, err := d.header(source)
		if err != nil {
			return nil, err
		}
		m := &Manifest{Header: header, Version: source.Version(), Restored: source.RestoredVersion(), Written: source.Written()}
		m.State = State{
			RowsVersion: source.RowsVersion(), ResetVersion: source.ResetVersion(), Oldest: source.OldestVersion(),
			Watermark: source.Watermark(), Held: source.Held(),
		}
		m.Layers = tables(d, source.LayersLength(), source.Layers, d.layer)
		m.Ancestors = tables(d, source.AncestorsLength(), source.Ancestors, func(a *fb.Ancestor) Ref {
			return Ref{d.text(a.Path()), a.Length(), a.Crc32c()}
		})
		for i := range d.count(source.StreamsLength()) {
			var stream fb.Stream
			source.Streams(&stream, i)
			if i == 0 {
				m.Streams = map[string]int64{}
			}
			m.Streams[d.text(stream.Id())] = stream.Batch()
		}
		m.ForgetVersion = m.Streams[forgetEntry]
		delete(m.Streams, forgetEntry)
		m.RecentWrites = slices.Grow(m.RecentWrites, d.count(source.RecentWritesLength()))
		for i := range source.RecentWritesLength() {
			m.RecentWrites = append(m.RecentWrites, source.RecentWrites(i))
		}
		return m, m.check()
	})
}

func (d *decoder) layer(l *fb.Layer) Layer {
	return Layer{Ref{RangeIndexPath(d.text(l.WriteId())), l.Length(), l.Crc32c()}, l.Rows(), l.Bytes(), l.Dead()}
}

func (m *Manifest) check() error {
	hasVersion := func(ref Ref, version int64) bool { return ref.Version() == version && ref.checkLength() == nil }
	switch {
	//fault:manifest-identity
	case m.Version < 1 || m.TableID == "":
		return errs.Corrupt("the manifest has version %d and table id %q", m.Version, m.TableID)
	case !slices.EqualFunc(m.Ancestors, AncestorVersions(m.Version), hasVersion):
		return errs.Corrupt("the manifest's ancestors are not those of version %d", m.Version)
	case m.Watermark < 0 || m.Watermark > m.Version || m.Oldest < 1 || m.Oldest > max(m.Watermark, 1):
		return errs.Corrupt("version %d has the watermark %d and retains versions from %d", m.Version, m.Watermark, m.Oldest)
	case m.RowsVersion < 1 || m.RowsVersion > m.Version || m.Restored < 0 || m.Restored >= m.Version:
		return errs.Corrupt("version %d has the rows of version %d and restores version %d", m.Version, m.RowsVersion, m.Restored)
	case m.ResetVersion < 0 || m.ResetVersion > m.RowsVersion:
		return errs.Corrupt("version %d has the rows of version %d and was reset at version %d", m.Version, m.RowsVersion, m.ResetVersion)
	case m.ForgetVersion < 0 || m.ForgetVersion > m.Version:
		return errs.Corrupt("version %d says that version %d forgot streams", m.Version, m.ForgetVersion)
	}
	return checkLayers(m.Layers)
}

func checkLayers(layers []Layer) error {
	if len(layers) < 1 || len(layers) > schema.MaxLayers {
		return errs.Corrupt("it has %d layers, outside the limit of 1 to %d", len(layers), schema.MaxLayers)
	}
	for i, layer := range layers {
		if layer.WriteID() == "" || slices.ContainsFunc(layers[:i], func(l Layer) bool { return l.Path == layer.Path }) {
			return errs.Corrupt("it names the layer %q, which is malformed or repeated", layer.Path)
		}
		if err := layer.checkLength(); err != nil {
			return err
		}
	}
	return nil
}
