package input

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/cistern/cistern/internal/errs"
)

const (
	formatCSV     = "csv"
	formatTSV     = "tsv"
	formatJSON    = "jsonl"
	formatParquet = "parquet"
	formatArrow   = "arrow"

	readSize = 64 << 10
)

// file is bytes that can be read any number of times. It holds no descriptor between passes unless spooled.
type file struct {
	name     string // its path, unless it is spooled
	size     int64
	codec    *codec // nil if it is not compressed
	spool    *os.File
	linked   bool // the spool still has a name
	settings *settings
}

// withBytes lends the file as it is stored.
func (f *file) withBytes(use func(*io.SectionReader) error) error {
	if f.spool != nil {
		return use(io.NewSectionReader(f.spool, 0, f.size))
	}
	opened, err := os.Open(f.name)
	if err != nil {
		return errs.Invalid("%w", err)
	}
	defer func() { _ = opened.Close() }() // it was only read
	if info, err := opened.Stat(); err != nil || info.Size() != f.size {
		return f.changed()
	}
	return use(io.NewSectionReader(opened, 0, f.size))
}

func (f *file) changed() error {
	return errs.Invalid("%s changed while it was being read: wait until it is complete", f.name)
}

// withStream lends the file, decompressed.
func (f *file) withStream(pass *pass, use func(io.Reader) error) error {
	return f.withBytes(func(stored *io.SectionReader) error {
		buffered := bufio.NewReaderSize(pass.track(stored), readSize)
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
	if f.spool, err = os.CreateTemp(f.settings.TempDir, "cistern-input-*"); err == nil {
		// Where an open file can be unlinked, not even a kill leaves it behind.
		f.size = 0
		f.linked = os.Remove(f.spool.Name()) != nil
	}
	return err
}

func (f *file) dropSpool() error {
	if f.spool == nil {
		return nil
	}
	err := f.spool.Close()
	if f.linked {
		err = errors.Join(err, os.Remove(f.spool.Name()))
	}
	f.spool = nil
	return err
}

// head returns the first bytes of a stream: fewer than size only if that is all of it.
func head(r io.Reader, size int) ([]byte, error) { return io.ReadAll(io.LimitReader(r, int64(size))) }
