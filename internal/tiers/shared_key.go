package tiers

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/cistern/cistern/internal/format"
)

// The shared cache has two kinds of key:
//
//	TABLE_ID/data/WRITE_ID/FILE:OFFSET:LENGTH   a block
//	TABLE_ID/WRITE_TAGKEY_HASH                  a row: 11 and 8 digits of base64, with nothing between them
//
// The write makes a key unique. The table id lets a table's entries be found once their versions are gone, so a write
// that has no table yet is not shared. A row's key is short because it costs nearly as much as the row, on the wire
// and in memory. It is made of hashes, so only the value can say whose row it is.
const (
	tableIDLength   = 32
	writeTagLength  = 11
	rowPrefixLength = tableIDLength + len("/") + writeTagLength
	keyHashBytes    = 6
	rowKeyLength    = rowPrefixLength + keyHashBytes*8/6
)

var rowKeyGrammar = regexp.MustCompile(`^[0-9a-f]{32}/[0-9A-Za-z_-]{19}$`)

// WriteTag returns what stands for a write in the keys of its rows.
func WriteTag(writeID string) string {
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint64(nil, xxhash.Sum64String(writeID)))
}

// keyPrefixes start a layer's keys in the shared cache.
type keyPrefixes struct{ rows, blocks string }

// shareAs lets the layer use the shared cache from now on, if a version that has it belongs to a table.
func (l *Layer) shareAs(tableID string) {
	if tableID != "" && l.Source.Shared != nil {
		l.keyPrefixes.Store(&keyPrefixes{
			rows:   tableID + "/" + WriteTag(l.Index.WriteID),
			blocks: tableID + "/" + format.FilePath(l.Index.WriteID, ""),
		})
	}
}

func (l *Layer) isShared() bool { return l.keyPrefixes.Load() != nil }

func (p Place) sharedKey() string {
	prefix := p.File.Layer.keyPrefixes.Load().blocks
	return fmt.Sprintf("%s%s:%d:%d", prefix, p.File.Name, p.Extent().Offset, p.Extent().Length)
}

// appendRowKey appends the key in the shared cache of the row whose encoded key has this hash. It has rowKeyLength
// bytes. The layer must be shared.
func (l *Layer) appendRowKey(dst []byte, hash uint64) []byte {
	var bytes [8]byte
	binary.LittleEndian.PutUint64(bytes[:], hash)
	dst = append(dst, l.keyPrefixes.Load().rows...)
	return base64.RawURLEncoding.AppendEncode(dst, bytes[:keyHashBytes])
}

// SharedBlockBytes returns the size that ends a block's key, or 0 for a row's. It is quick, and checks nothing else.
func SharedBlockBytes(key string) int64 {
	const maxDigits = 10
	var bytes int64
	scale := int64(1)
	for i := len(key) - 1; i >= max(0, len(key)-1-maxDigits); i-- {
		switch c := key[i]; {
		case c == ':':
			return bytes
		case c < '0' || c > '9':
			return 0
		default:
			bytes += int64(c-'0') * scale
			scale *= 10
		}
	}
	return 0
}

// SharedEntry is what a key of the shared cache says.
type SharedEntry struct {
	// TableID is empty in the key of a reader that names only the write.
	TableID string
	// WriteTag is the WriteTag of the write that the entry belongs to.
	WriteTag string
	Row      bool
}

// ParseSharedKey reads a key of the shared cache, and reports whether it is one.
func ParseSharedKey(key string) (SharedEntry, bool) {
	if rowKeyGrammar.MatchString(key) {
		return SharedEntry{TableID: key[:tableIDLength], WriteTag: key[tableIDLength+1 : rowPrefixLength], Row: true}, true
	}
	return parseBlockKey(key)
}

func parseBlockKey(key string) (SharedEntry, bool) {
	path, extent, _ := strings.Cut(key, ":")
	offset, length, _ := strings.Cut(extent, ":")
	_, offsetErr := strconv.ParseUint(offset, 10, 32)
	_, lengthErr := strconv.ParseUint(length, 10, 32)
	var tableID string
	if !strings.HasPrefix(path, format.DataPrefix) {
		tableID, path, _ = strings.Cut(path, "/")
		if tableID == "" {
			return SharedEntry{}, false
		}
	}
	rest, isData := strings.CutPrefix(path, format.DataPrefix)
	writeID, _, hasFile := strings.Cut(rest, "/")
	if !isData || !hasFile || writeID == "" || offsetErr != nil || lengthErr != nil {
		return SharedEntry{}, false
	}
	return SharedEntry{TableID: tableID, WriteTag: WriteTag(writeID)}, true
}
