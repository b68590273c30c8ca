package input

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/iox"
	"github.com/cistern/cistern/tools/internal/files/readahead"
)

const (
	formatCSV     = "csv"
	formatTSV     = "tsv"
	formatJSON    = "jsonl"
	formatParquet = "parquet"
	formatArrow   = "arrow"

	readSize = 64 << 10
)

// file is bytes that can be read any number of times.
type file struct {
	name     string // its path, unless it is spooled
	size     int64
	stored   storage // nil if it is spooled
	codec    *codec  // nil if it is not compressed
	spool    *iox.TempFile
	settings *settings
}

// openBytes opens the file as it is stored, for any number of goroutines. If a request for it has failed, closeBytes
// returns that error, which explains any other.
func (f *file) openBytes() (stored *io.SectionReader, closeBytes func() error, _ error) {
	if f.spool != nil {
		return io.NewSectionReader(f.spool, 0, f.size), func() error { return nil }, nil
	}
	opened, err := f.stored.open()
	if err != nil {
		return nil, nil, err
	}
	return io.NewSectionReader(opened, 0, f.size), opened.close, nil
}

// withBytes lends the file as it is stored.
func (f *file) withBytes(use func(*io.SectionReader) error) error {
	stored, closeBytes, err := f.openBytes()
	if err != nil {
		return err
	}
	err = use(stored)
	return cmp.Or(closeBytes(), err)
}

// expect says which spans will be read from now on, besides the file's two ends. A file on S3 is fetched ahead by that.
func (f *file) expect(spans ...readahead.Span) {
	if f.stored != nil {
		f.stored.expect(spans...)
	}
}

func (f *file) expectAll() { f.expect(readahead.Span{End: f.size}) }

func (f *file) changed() error { return changed(f.name) }

// withStream lends the file, decompressed.
func (f *file) withStream(pass *pass, use func(io.Reader) error) error {
	return f.withBytes(func(stored *io.SectionReader) error {
		buffered := bufio.NewReaderSize(pass.track(stored), int(min(f.size, readSize)))
		if f.codec == nil {
			return use(buffered)
		}
		inflater, err := f.codec.open(buffered)
		if err != nil {
			return f.damaged(f.codec.name, err)
		}
		defer inflater.Close()
		return use(inflatingReader{inflater, f})
	})
}

// damaged reports a library's error as damage to the file, unless it has another cause or is already explained.
func (f *file) damaged(format string, err error) error {
	if _, failedIO := errors.AsType[*fs.PathError](err); failedIO || errors.Is(err, errs.ErrInvalid) ||
		errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return errs.Invalid("%s is cut off or is not valid %s (%s): copy or write it again", f.name, format, err.Error())
}

// spoolFrom replaces the file's bytes with a temporary copy of r.
func (f *file) spoolFrom(ctx context.Context, r io.Reader) error {
	copied := file{name: f.name, settings: f.settings}
	err := copied.startSpool()
	if err != nil {
		return fmt.Errorf("copying %s: %w", f.name, err)
	}
	pass := &pass{ctx: ctx, report: func(done int64) { f.settings.Progress(PhaseCopy, done, 0) }}
	if copied.size, err = io.Copy(copied.spool, pass.track(r)); err != nil && !errors.Is(err, errs.ErrInvalid) {
		err = fmt.Errorf("copying %s: %w", f.name, err)
	}
	err = errors.Join(err, f.dropSpool())
	*f = copied
	return err
}

func (f *file) startSpool() (err error) {
	if f.spool, err = iox.CreateTemp(f.settings.TempDir, "cistern-input-*"); err == nil {
		f.size = 0
	}
	return err
}

func (f *file) dropSpool() error {
	if f.spool == nil {
		return nil
	}
	err := f.spool.Close()
	f.spool = nil
	return err
}

// head returns the first bytes of a stream: fewer than size only if that is all of it.
func head(r io.Reader, size int) ([]byte, error) { return io.ReadAll(io.LimitReader(r, int64(size))) }
