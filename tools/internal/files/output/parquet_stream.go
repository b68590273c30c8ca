package output

import (
	"bufio"
	"cmp"
	"io"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/schema"
)

// footerCopies is about how many times as large a footer is in memory as in a file.
const footerCopies = 4

// ParquetStream writes Parquet as a Writer does, but on the caller's goroutine and with one row group in memory.
// The same calls give the same bytes. After a failure it must be dropped.
type ParquetStream struct {
	group       *rowGroup
	hasRows     bool
	footerBytes int
}

// NewParquetStream keeps columns. A row group ends once it has groupBytes of values.
func NewParquetStream(w io.Writer, columns []schema.Column, groupBytes int) (*ParquetStream, error) {
	format, err := newParquet(&sink{buffer: bufio.NewWriter(w)}, columns)
	if err != nil {
		return nil, err
	}
	return &ParquetStream{group: format.newRowGroup(groupBytes)}, format.start()
}

// MostBytes returns about how much memory it takes to write some more bytes of values.
func (s *ParquetStream) MostBytes(more int) int {
	values := s.group.size() + more
	if values >= s.group.target/reserveShare || s.group.reserved {
		values = max(values, s.group.target)
	}
	return 3*values + footerCopies*s.footerBytes // the values, their pages, and the encoders' buffers
}

// Write copies rows, none of which is absent.
func (s *ParquetStream) Write(v *batch.Vectors) error {
	s.group.add(v)
	s.hasRows = true
	if !s.group.full() {
		return nil
	}
	return s.writeGroup()
}

func (s *ParquetStream) writeGroup() error {
	defer s.group.reset()
	s.hasRows = false
	if err := s.group.encode(0); err != nil {
		return err
	}
	s.footerBytes += s.group.footerBytes()
	return s.group.emit()
}

// Close writes the last rows and the footer.
func (s *ParquetStream) Close() error {
	if s.hasRows {
		if err := s.writeGroup(); err != nil {
			return err
		}
	}
	format := s.group.format
	return cmp.Or(format.finish(), format.out.buffer.Flush())
}
