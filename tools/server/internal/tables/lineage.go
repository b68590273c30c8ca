package tables

import (
	"sync"

	"github.com/cistern/cistern/tools/server/internal/traffic"
)

// lineage is what lasts for as long as a name is served from one store, though reloads may pin or regroup the table.
type lineage struct {
	Traffic  *traffic.Recorder
	attached sync.Map
}

// Attached returns the T that a front end keeps about a table, which is a zero one at first.
func Attached[T any](t *Table) *T {
	value, found := t.attached.Load((*T)(nil))
	if !found {
		value, _ = t.attached.LoadOrStore((*T)(nil), new(T))
	}
	return value.(*T)
}
