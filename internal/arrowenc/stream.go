package arrowenc

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cistern/cistern/internal/batch"
)

// mostPooledBytes is the largest batch whose memory is kept for another.
const mostPooledBytes = 4 << 20

// Stream spells the parts of Arrow's IPC stream: its start, any number of batches, and its end. It holds no stream's
// state, and is safe for concurrent use. Keep one for each schema: making it costs as much as a batch.
type Stream struct {
	start    []byte
	builders sync.Pool
}

// NewStream encodes the schema.
func (s *Schema) NewStream() *Stream {
	payload := ipc.GetSchemaPayload(s.arrow, memory.DefaultAllocator)
	defer payload.Release()
	var start bytes.Buffer
	_, _ = payload.WritePayload(&start) // a buffer takes every write
	stream := &Stream{start: start.Bytes()}
	stream.builders.New = func() any { return s.NewBuilder() }
	return stream
}

// AppendStart appends the message with the schema.
func (s *Stream) AppendStart(dst []byte) []byte { return append(dst, s.start...) }

// AppendBatch appends a message with some rows.
func (s *Stream) AppendBatch(dst []byte, v *batch.Vectors) []byte {
	builder := s.builders.Get().(*Builder)
	builder.Append(v)
	dst = builder.message.append(dst, builder)
	if builder.Size() <= mostPooledBytes {
		builder.Reset()
		s.builders.Put(builder)
	}
	return dst
}

// AppendEnd appends the mark that ends a stream.
func (*Stream) AppendEnd(dst []byte) []byte { return append(dst, 0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0) }

// AppendFailure ends a stream with a message that claims more bytes than its report has. Readers take a stream that stops
// between messages for whole.
func AppendFailure(dst, report []byte) []byte {
	dst = append(dst, 0xff, 0xff, 0xff, 0xff)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(report)+alignment))
	return append(dst, report...)
}
