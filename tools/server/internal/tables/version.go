package tables

import (
	"sync"
	"sync/atomic"

	"github.com/cistern/cistern/internal/table"
)

// maxRemembered bounds what a version holds for front ends, since callers choose what that is.
const maxRemembered = 64

// Version is one that requests share. Its schema and manifest can be used at any time, and the rest within a Read.
type Version struct {
	*table.Version
	snapshot *table.Snapshot
	name     [1]string
	edition  [1]string
	failure  atomic.Pointer[readFailure]

	remembered      sync.Map
	rememberedCount atomic.Int32
}

// newVersion takes over the snapshot.
func newVersion(opened *table.Version, snapshot *table.Snapshot) *Version {
	return &Version{Version: opened, snapshot: snapshot, name: [1]string{opened.Manifest.Name()}, edition: [1]string{opened.Manifest.Edition()}}
}

// Name is the version's number or, if it is staged, its write id.
func (v *Version) Name() string { return v.name[0] }

// NameAsList lends a list with only the Name, so that a reply's header need not allocate one.
func (v *Version) NameAsList() []string { return v.name[:] }

// EditionAsList is NameAsList for its edition. It returns nil if there is none.
func (v *Version) EditionAsList() []string {
	if v.edition[0] == "" {
		return nil
	}
	return v.edition[:]
}

// Recall returns what was given to Remember, or nil.
func (v *Version) Recall(key any) any {
	value, _ := v.remembered.Load(key)
	return value
}

// Remember keeps something that a front end has made from the schema, such as an encoder, if there is room.
func (v *Version) Remember(key, value any) {
	if v.rememberedCount.Load() < maxRemembered {
		v.rememberedCount.Add(1)
		v.remembered.Store(key, value)
	}
}
