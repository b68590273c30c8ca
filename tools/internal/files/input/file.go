package input

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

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
	gzipped  bool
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
		if !f.gzipped {
			return use(buffered)
		}
		inflater, err := gzip.NewReader(buffered)
		if err != nil {
			return f.damaged("gzip", err)
		}
		return use(gzipReader{inflater, f})
	})
}

// withText lends the file as UTF-8, which the caller must still validate.
func (f *file) withText(pass *pass, use func(io.Reader) error) error {
	return f.withStream(pass, func(r io.Reader) error {
		return use(transform.NewReader(r, unicode.BOMOverride(f.settings.encoding.NewDecoder())))
	})
}

type gzipReader struct {
	inflater *gzip.Reader
	file     *file
}

func (g gzipReader) Read(b []byte) (int, error) {
	n, err := g.inflater.Read(b)
	if err != nil && err != io.EOF { //nolint:errorlint // a reader returns io.EOF itself
		err = g.file.damaged("gzip", err)
	}
	return n, err
}

// damaged blames the file for a library's error, unless the cause lies elsewhere or is already explained.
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
		f.size, f.linked = 0, os.Remove(f.spool.Name()) != nil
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

// readUpTo fills b unless it meets an error. Unlike io.ReadFull, it does not take an early end for damage.
func readUpTo(r io.Reader, b []byte) (filled int, err error) {
	for filled < len(b) && err == nil {
		var n int
		n, err = r.Read(b[filled:])
		filled += n
	}
	return filled, err
}

const sniffSize = 512

// detect returns the file's format, or "" if it is empty. Parquet and Arrow are left decompressed.
func (f *file) detect(ctx context.Context) (name string, err error) {
	var start []byte
	sniff := func(r io.Reader) (err error) {
		start, err = head(r, sniffSize)
		return err
	}
	pass := quietPass(ctx)
	if err = f.withStream(pass, sniff); err == nil && bytes.HasPrefix(start, []byte("\x1f\x8b")) {
		f.gzipped = true
		err = f.withStream(pass, sniff)
	}
	if err != nil {
		return "", err
	}
	if name = f.settings.Format; name == "" {
		if name, err = f.formatOf(start); err != nil {
			return "", err
		}
	}
	switch {
	case f.gzipped && (name == formatParquet || name == formatArrow):
		return name, f.withStream(pass, func(r io.Reader) error { return f.spoolFrom(ctx, r) })
	case name != "":
		return name, nil
	}
	if err := f.withText(pass, sniff); err != nil || len(start) == 0 {
		return "", err
	}
	if start = bytes.TrimLeft(start, "[ \t\r\n"); bytes.HasPrefix(start, []byte("{")) {
		return formatJSON, nil
	}
	return formatCSV, nil
}

var formatsByExtension = map[string]string{
	".csv": formatCSV, ".tsv": formatTSV, ".tab": formatTSV,
	".jsonl": formatJSON, ".ndjson": formatJSON, ".json": formatJSON,
	".parquet": formatParquet, ".arrow": formatArrow, ".arrows": formatArrow, ".feather": formatArrow,
}

var unreadableMagic = map[string]string{
	"PK\x03\x04":       "is a zip archive or a spreadsheet: unpack it, or save it as CSV",
	"\xd0\xcf\x11\xe0": "is a spreadsheet: save it as CSV",
	"\x28\xb5\x2f\xfd": "is compressed with zstd: pipe it in through zstd -dc",
	"\xfd7zXZ":         "is compressed with xz: pipe it in through xz -dc",
	"PARE\x15":         "is encrypted Parquet: decrypt it first",
}

// formatOf goes by magic bytes, then by name. It returns "" if neither tells.
func (f *file) formatOf(start []byte) (string, error) {
	for magic, problem := range unreadableMagic {
		if bytes.HasPrefix(start, []byte(magic)) {
			return "", errs.Invalid("%s %s", f.name, problem)
		}
	}
	switch {
	case bytes.HasPrefix(start, []byte("PAR1\x15")): // the magic, then Thrift's first field
		return formatParquet, nil
	case bytes.HasPrefix(start, []byte(arrowFileMagic)), bytes.HasPrefix(start, []byte(arrowStreamMagic)):
		return formatArrow, nil
	}
	return formatsByExtension[filepath.Ext(strings.TrimSuffix(strings.ToLower(f.name), ".gz"))], nil
}

func newFormat(name string, f *file) format {
	switch name {
	case formatParquet:
		return &batchFormat{file: f, title: "Parquet", open: f.openParquet}
	case formatArrow:
		return &batchFormat{file: f, title: "Arrow IPC", open: openIPC}
	case formatJSON:
		return &jsonFormat{file: f}
	default:
		return &csvFormat{file: f, preferTabs: name == formatTSV}
	}
}
