package resp

import (
	"errors"
	"fmt"
	"slices"

	vectors "github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/tools/internal/files/text"
	"github.com/cistern/cistern/tools/server/internal/request"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

const (
	unwanted = -1
	// These allow for the memory of a parsed key, and of each of its values.
	keyBytes      = 48
	keyValueBytes = 40
)

// source is one table's part in a batch: its keys, in the order of the commands, and the rows of a stretch of them.
type source struct {
	table  *keyedTable
	pin    tables.Pin
	layout *layout

	parser request.KeyParser
	keys   []cell.Row
	// hasAlternatives says that there are more of those than the commands have.
	hasAlternatives bool

	// wantsAll, or else wanted, says which columns the commands need.
	wantsAll bool
	wanted   []int
	// places has, for each column, its place among those of rows. It is not used with wantsAll.
	places []int
	slots  []int

	// rows answer the keys from first on. They are nil until the first fetch.
	rows  *rowBuffer
	first int
}

// begin starts on the version that has been pinned. It must be followed by end.
func (s *source) begin() {
	s.layout = s.table.layoutOf(s.pin.Version.Schema)
	s.hasAlternatives = false
	s.wantsAll = false
	for _, column := range s.wanted {
		s.places[column] = unwanted
	}
	s.wanted = s.wanted[:0]
	for len(s.places) < len(s.layout.labels) {
		s.places = append(s.places, unwanted)
	}
}

func (s *source) end() {
	if s.rows != nil {
		s.layout.returnRows(s.rows)
	}
	s.parser.Reset()
	clear(s.keys)
	s.keys = s.keys[:0]
	s.rows = nil
	s.layout = nil
}

// addKey takes a key with the table's prefix, and borrows it.
func (s *source) addKey(claim *tiers.Claim, key []byte) (lookup, error) {
	if s.hasAlternatives { // the limit on a batch's keys no longer bounds them
		if err := tiers.CoverBuffer(claim, len(s.keys)*(keyBytes+len(s.layout.schema.Key)*keyValueBytes)); err != nil {
			return lookup{source: s}, err
		}
	}
	parsed, areAll, err := s.parser.AddJoined(key[len(s.table.KeyPrefix):], s.table.separator, s.layout.schema)
	if err != nil {
		return lookup{source: s}, fmt.Errorf("the key %s does not fit the table %q: %w", text.Quote(key), s.table.Name, err)
	}
	l := lookup{source: s, key: len(s.keys), alternatives: uint8(len(parsed) - 1), hasUntried: !areAll}
	s.keys = append(s.keys, parsed...)
	s.hasAlternatives = s.hasAlternatives || l.alternatives > 0
	return l, nil
}

func (s *source) want(column int) {
	if s.places[column] == unwanted {
		s.places[column] = len(s.wanted)
		s.wanted = append(s.wanted, column)
	}
}

// values lends a wanted column of the rows.
func (s *source) values(column int) *cell.Vector {
	if s.wantsAll {
		return &s.rows.Columns[column].Vector
	}
	return &s.rows.Columns[s.places[column]].Vector
}

func (s *source) hasFetched(key int) bool { return s.rows != nil && key < s.first+s.rows.Len() }

var errHaveStretch = errors.New("one stretch of rows is enough")

// fetch gets about so many bytes of rows, from one key on.
func (s *source) fetch(claim *tiers.Claim, key, bytes int) error {
	if s.rows == nil {
		s.rows = s.layout.borrowRows(s.wantedSlots())
	}
	if err := s.table.CheckLive(s.pin.Version); err != nil {
		return err
	}
	s.first = key
	stopwatch := s.table.Traffic.Start()
	err := s.pin.Call.StreamKeys(claim, s.keys[key:], s.rows.Vectors, bytes, func(*vectors.Vectors) error { return errHaveStretch })
	// A batch goes on from the first command that it has not answered, so its read can always be made again.
	s.pin.Call.DiscardRows()
	if !errors.Is(err, errHaveStretch) {
		return err
	}
	stopwatch.Stop(s.rows.Len())
	return nil
}

func (s *source) wantedSlots() []int {
	all := s.layout.schema.Slots
	if s.wantsAll {
		return all
	}
	s.slots = slices.Grow(s.slots[:0], len(s.wanted))
	for _, column := range s.wanted {
		s.slots = append(s.slots, all[column])
	}
	return s.slots
}
