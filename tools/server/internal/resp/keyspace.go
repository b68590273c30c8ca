package resp

import (
	"slices"
	"sort"
	"strings"
	"sync/atomic"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/tools/server/internal/access"
	"github.com/cistern/cistern/tools/server/internal/settings"
)

// keyspace finds the tables of one set of settings by their keys.
type keyspace struct {
	settings *settings.Settings
	// serial tells a session that its grant may be out of date. The pointer would too, but an idle connection would
	// then keep the old tables in memory.
	serial uint64
	// tables are in the order of their prefixes, none of which starts with another.
	tables []*keyedTable
}

var keyspaceSerials atomic.Uint64

// keyedTable is a table, with what is kept for reading it.
type keyedTable struct {
	*settings.Table
	separator []byte
	layout    atomic.Pointer[layout]
}

// keyspaceOf takes settings that the caller holds.
func (s *Server) keyspaceOf(held *settings.Settings) *keyspace {
	if known := s.keyspace.Load(); known != nil && known.settings == held {
		return known
	}
	k := &keyspace{settings: held, serial: keyspaceSerials.Add(1)}
	for _, t := range held.Tables {
		k.tables = append(k.tables, &keyedTable{Table: t, separator: []byte(t.KeySeparator)})
	}
	slices.SortFunc(k.tables, func(a, b *keyedTable) int { return strings.Compare(a.KeyPrefix, b.KeyPrefix) })
	s.keyspace.Store(k)
	return k
}

// find returns nil if the key fits no table that the grant reads.
func (k *keyspace) find(key []byte, grant *access.Grant) *keyedTable {
	after := sort.Search(len(k.tables), func(i int) bool { return k.tables[i].KeyPrefix > string(key) })
	if after == 0 {
		return nil
	}
	if t := k.tables[after-1]; t.has(key) && grant.Reads(t.Name) {
		return t
	}
	return nil
}

func (t *keyedTable) has(key []byte) bool {
	return len(key) >= len(t.KeyPrefix) && string(key[:len(t.KeyPrefix)]) == t.KeyPrefix
}

// layoutOf keeps the last layout that it has made.
func (t *keyedTable) layoutOf(s *format.Schema) *layout {
	if known := t.layout.Load(); known != nil && known.schema == s {
		return known
	}
	made := newLayout(s)
	t.layout.Store(made)
	return made
}
