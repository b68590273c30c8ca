package diskcache

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
)

const (
	// A segment is evicted whole, so it is a small part of the size. It is also an open file, so there are not too many.
	minSegments       = 32
	maxSegments       = maxSlots / 2
	usualSegmentBytes = 64 << 20
	maxSegmentBytes   = alignment << positionBits

	// pageBytes is the unit in which most file systems give out space.
	pageBytes = 4096
)

// The two files of a segment.
const (
	dataFile = iota
	keysFile
)

var (
	fileEndings = [...]string{dataFile: "data", keysFile: "keys"}
	queueNames  = [queues]string{mainQueue: "main", probation: "new"}
	// Only regular files with such a name are ever changed or deleted, so a cache in the wrong directory harms nothing.
	fileName = regexp.MustCompile(`^([0-9a-f]+)\.([0-9a-f-]+)\.([1-9][0-9]{0,17})\.(main|new)\.cistern-(data|keys)$`)
)

type segmentID struct {
	layerID
	// number is higher for a later segment.
	number uint64
	queue  queue
}

func (id segmentID) fileName(file int) string {
	return fmt.Sprintf("%s.%s.%d.%s.cistern-%s", id.tableID, id.writeID, id.number, queueNames[id.queue], fileEndings[file])
}

func parseFileName(name string) (id segmentID, file int, ok bool) {
	match := fileName.FindStringSubmatch(name)
	if match == nil {
		return id, 0, false
	}
	id.layerID = layerID{match[1], match[2]}
	id.number, _ = strconv.ParseUint(match[3], 10, 64) // the pattern allows only numbers that fit
	if match[4] == queueNames[probation] {
		id.queue = probation
	}
	if match[5] == fileEndings[keysFile] {
		file = keysFile
	}
	return id, file, true
}

// segment is a pair of files. Readers use only its id and readAt, and the rest is the run goroutine's.
type segment struct {
	segmentID
	layer *Layer
	slot  int // or -1, if its pieces cannot be read
	// lengths are those of its files, with what the batch will add. identities are nil for a file that is missing.
	lengths    [2]int64
	identities [2]fs.FileInfo
	// loaded is how much of the keys file is in the index.
	loaded int64

	mu     sync.Mutex
	reader *os.File
	closed bool
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

// bytes returns the space that its files take.
func (s *segment) bytes() int64 {
	return roundUp(s.lengths[dataFile], pageBytes) + roundUp(s.lengths[keysFile], pageBytes)
}

func (s *segment) path(file int) string { return filepath.Join(s.layer.cache.dir, s.fileName(file)) }

func (s *segment) readAt(data []byte, position int64) error {
	reader, err := s.open()
	if err == nil {
		_, err = reader.ReadAt(data, position)
	}
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s has been cut short", s.fileName(dataFile))
	}
	return err
}

func (s *segment) open() (_ *os.File, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, fs.ErrClosed
	}
	if s.reader == nil {
		s.reader, err = os.Open(s.path(dataFile))
	}
	return s.reader, err
}

func (s *segment) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.reader != nil {
		_ = s.reader.Close() // it was only read
		s.reader = nil
	}
}

func (s *segment) create() error {
	for file := range s.identities {
		// The bucket may be private, so the copy is.
		created, err := os.OpenFile(s.path(file), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		s.identities[file], err = created.Stat()
		if err = errors.Join(err, created.Close()); err != nil {
			return err
		}
	}
	return nil
}

// writeEnd writes the last bytes of a file, which its length already counts.
func (s *segment) writeEnd(file int, data []byte) error {
	opened, err := os.OpenFile(s.path(file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = opened.WriteAt(data, s.lengths[file]-int64(len(data)))
	return errors.Join(err, opened.Close())
}

func (s *segment) removeFiles() error {
	for file, identity := range s.identities {
		if identity == nil {
			continue
		}
		if err := os.Remove(s.path(file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// record is 16 bytes of a keys file: four little-endian numbers. A wrong one leads to bytes that fail their checksum.
type record struct {
	Key
	position, length int64
}

const recordBytes = 16

func (r record) appendTo(dst []byte) []byte {
	for _, n := range [...]uint32{r.File, r.Offset, uint32(r.position), uint32(r.length)} {
		dst = binary.LittleEndian.AppendUint32(dst, n)
	}
	return dst
}

func parseRecord(data []byte) record {
	field := func(i int) uint32 { return binary.LittleEndian.Uint32(data[4*i:]) }
	return record{Key{field(0), field(1)}, int64(field(2)), int64(field(3))}
}

func (r record) isPossible() bool {
	return r.position%alignment == 0 && r.position < maxSegmentBytes && r.length > 0 && r.length <= maxBacklogBytes
}

// eachRecord visits the records from an offset of the keys file on, and returns where it has got to. It stops at one
// whose piece is past the end of the data: another process may have written both since their lengths were taken.
func (s *segment) eachRecord(offset int64, visit func(record) error) (int64, error) {
	opened, err := os.Open(s.path(keysFile))
	if err != nil {
		return offset, err
	}
	defer opened.Close()
	rest := s.lengths[keysFile] - offset
	records := bufio.NewReaderSize(io.NewSectionReader(opened, offset, rest), int(min(rest, 64<<10)))
	data := make([]byte, recordBytes)
	for ; offset+recordBytes <= s.lengths[keysFile]; offset += recordBytes {
		if _, err := io.ReadFull(records, data); err != nil {
			return offset, fmt.Errorf("read %s: %w", s.fileName(keysFile), err)
		}
		r := parseRecord(data)
		if !r.isPossible() {
			continue
		}
		if r.position+r.length > s.lengths[dataFile] {
			break
		}
		if err := visit(r); err != nil {
			return offset, err
		}
	}
	return offset, nil
}
