package build

import (
	"cmp"
	"context"
	"errors"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
)

// A file that is kept in memory until it is stored takes at most 1/keptFileDivisor of the budget.
const (
	keptFileDivisor  = 8
	minKeptFileBytes = 4 << 20
)

// stream writes rows that come in key order straight to files.
type stream struct {
	*layerWriter
	// cancel ends its uploads, which outlast the context of any one call.
	cancel context.CancelFunc
}

func (b *Builder) newStream(ctx context.Context) *stream {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	index := b.config.index(key.Router{Partitioner: b.config.Partitioner, Partitions: 1})
	files := newFileWriter(ctx, b.store, &b.config, index)
	files.choosesBounds = b.config.Partitioner == schema.Range && b.config.Partitions == 0
	files.out.overlap = 1
	if !b.sorted && !isLocal(b.store) {
		// The rows cannot be had again, so each file is kept until it is stored, in the memory that a sort would take.
		files.fileSize = min(files.fileSize, max(b.config.Memory/keptFileDivisor, minKeptFileBytes))
		files.out.wholeBytes = int(min(files.fileSize, partitionBytes))
		files.out.overlap = 2
	}
	return &stream{newLayerWriter(files, b.config.Memory/chunkDivisor), cancel}
}

// during runs a step that may wait for the uploads, and ends those if ctx ends meanwhile.
func (s *stream) during(ctx context.Context, step func() error) error {
	stop := context.AfterFunc(ctx, s.cancel)
	err := step()
	stop()
	return cmp.Or(ctx.Err(), err)
}

// tryStream gives the buffer to the stream, and reports true, unless it is out of order. Then it moves the rows that
// were streamed to the sort, and leaves the buffer.
func (b *Builder) tryStream(ctx context.Context, more bool) (streamed bool, _ error) {
	if b.stream == nil {
		b.stream = b.newStream(ctx)
	}
	err := b.stream.during(ctx, func() (err error) {
		b.buffer, err = b.stream.write(ctx, b.buffer, more)
		return err
	})
	// The sort decides which duplicate is the first, and a row that is refused later comes before any.
	_, isDuplicate := errors.AsType[*Duplicate](err)
	if b.sorted || !isDuplicate && !errors.Is(err, errOutOfOrder) {
		return true, err
	}
	b.mayStream = false
	return false, b.takeBack(ctx)
}

// endStream completes the files, and returns their index.
func (b *Builder) endStream(ctx context.Context) (*format.RangeIndex, error) {
	s := b.stream
	if b.config.OnProgress != nil {
		b.config.OnProgress(b.rows, b.rows)
	}
	if err := s.during(ctx, func() error { return s.close(nil) }); err != nil {
		return nil, err
	}
	s.cancel()
	b.stream = nil
	index := s.files.index
	index.Files = s.files.files
	index.ValueCounts = s.files.values.Counts()
	return index, nil
}

// discard stops the stream, and deletes its files.
func (s *stream) discard() {
	s.cancel()
	_ = s.close(context.Canceled)
	discardFiles(s.files.out.ctx, s.files.out.store, s.files.index.WriteID, s.files.files)
}
