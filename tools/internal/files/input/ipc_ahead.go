package input

import (
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// mostAheadBytes bounds the batches that are loaded before they are needed, if they are like the largest so far.
const mostAheadBytes = 32 << 20

// batchesAhead reads and inflates the next batches of an Arrow file on other cores.
type batchesAhead struct {
	reader   *ipc.FileReader
	isSerial bool
	loading  sync.WaitGroup
	ahead    []chan loadedBatch
	taken    int
	largest  uint64 // in bytes
}

func newBatchesAhead(reader *ipc.FileReader) *batchesAhead {
	// The library writes to a dictionary that holds another, whenever it loads a batch.
	return &batchesAhead{reader: reader, isSerial: dictionaryDepth(arrow.StructOf(reader.Schema().Fields()...)) > 1}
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
	b.loadUpTo(1)
	loaded := <-b.ahead[0]
	b.ahead = slices.Delete(b.ahead, 0, 1)
	b.taken++
	if loaded.err != nil {
		return nil, 1, loaded.err
	}
	var size uint64
	for _, values := range loaded.batch.Columns() {
		size += values.Data().SizeInBytes()
	}
	b.largest = max(b.largest, size, 1)
	if !b.isSerial { // the first batch, which is loaded alone, has joined the parts of each dictionary
		b.loadUpTo(min(runtime.GOMAXPROCS(0), int(mostAheadBytes/b.largest)))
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
