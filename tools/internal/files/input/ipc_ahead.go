package input

import (
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/cistern/cistern/internal/arrowconv"
)

const (
	// mostAheadBytes bounds the batches that are loaded before they are needed, if they are like the largest so far.
	mostAheadBytes = 32 << 20
	// A smaller batch is not worth a goroutine.
	leastAheadBytes = 32 << 10
)

// batchesAhead reads and inflates the next batches of an Arrow file on other cores.
type batchesAhead struct {
	reader    *ipc.FileReader
	mostAhead int
	loading   sync.WaitGroup
	ahead     []chan loadedBatch
	taken     int
	largest   int64 // in bytes
}

func newBatchesAhead(reader *ipc.FileReader) *batchesAhead {
	// Despite its documentation, the library cannot load two batches that have dictionaries at once: it finds those with a
	// shared hasher. It also writes to a dictionary that holds another, which the batch before is using.
	b := &batchesAhead{reader: reader}
	switch dictionaryDepth(arrow.StructOf(reader.Schema().Fields()...)) {
	case 0:
		b.mostAhead = runtime.GOMAXPROCS(0)
	case 1:
		b.mostAhead = 1
	}
	return b
}

func dictionaryDepth(dt arrow.DataType) (depth int) {
	switch dt := dt.(type) {
	case *arrow.DictionaryType:
		return 1 + dictionaryDepth(dt.ValueType)
	case arrow.ExtensionType:
		return dictionaryDepth(dt.StorageType())
	case arrow.NestedType:
		for _, field := range dt.Fields() {
			depth = max(depth, dictionaryDepth(field.Type))
		}
	}
	return depth
}

type loadedBatch struct {
	batch arrow.RecordBatch
	err   error
}

func (b *batchesAhead) next() (arrow.RecordBatch, float64, error) {
	if b.taken == b.reader.NumRecords() {
		return nil, 1, nil
	}
	var loaded loadedBatch
	if len(b.ahead) == 0 {
		loaded = b.load(b.taken)
	} else {
		loaded = <-b.ahead[0]
		b.ahead = slices.Delete(b.ahead, 0, 1)
	}
	b.taken++
	if loaded.err != nil {
		return nil, 1, loaded.err
	}
	size := arrowconv.BufferBytes(loaded.batch.Columns())
	b.largest = max(b.largest, size)
	if size >= leastAheadBytes {
		b.loadUpTo(min(b.mostAhead, int(mostAheadBytes/b.largest)))
	}
	return loaded.batch, float64(b.taken) / float64(b.reader.NumRecords()), nil
}

func (b *batchesAhead) loadUpTo(count int) {
	for len(b.ahead) < min(count, b.reader.NumRecords()-b.taken) {
		index := b.taken + len(b.ahead)
		loaded := make(chan loadedBatch, 1)
		b.ahead = append(b.ahead, loaded)
		b.loading.Go(func() { loaded <- b.load(index) })
	}
}

func (b *batchesAhead) load(index int) (loaded loadedBatch) {
	defer func() {
		if cause := recover(); cause != nil {
			loaded.err = fmt.Errorf("%v", cause)
		}
	}()
	loaded.batch, loaded.err = b.reader.RecordBatchAt(index)
	return loaded
}
