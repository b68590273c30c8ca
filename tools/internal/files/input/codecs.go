package input

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/cistern/cistern/internal/errs"
)

// codec is a compression of whole files that can be read.
type codec struct {
	name       string
	extensions []string
	matches    func(start []byte) bool
	open       func(io.Reader) (io.ReadCloser, error)
}

var codecs = []codec{
	{"gzip", []string{".gz", ".gzip"}, startsWith("\x1f\x8b"), openGzip},
	{"zstd", []string{".zst", ".zstd"}, startsWith("\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"), openZstd}, // pzstd starts with a skippable frame
	{"bzip2", []string{".bz2"}, regexp.MustCompile(`^BZh[1-9](1AY&SY|\x17rE8P)`).Match, openBzip2},
}

func openGzip(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }

func openZstd(r io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) // a goroutine would report progress out of turn
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

func openBzip2(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }

func startsWith(magics ...string) func([]byte) bool {
	return func(start []byte) bool {
		return slices.ContainsFunc(magics, func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) })
	}
}

// codecOf returns the codec that a file's first bytes show, or nil.
func codecOf(start []byte) *codec {
	for i := range codecs {
		if codecs[i].matches(start) {
			return &codecs[i]
		}
	}
	return nil
}

// extension returns that of a file's name, in lower case, looking past a codec's.
func extension(name string) string {
	name = strings.ToLower(name)
	if last := filepath.Ext(name); slices.ContainsFunc(codecs, func(c codec) bool { return slices.Contains(c.extensions, last) }) {
		name = strings.TrimSuffix(name, last)
	}
	return filepath.Ext(name)
}

// inflatingReader reports its codec's errors as damage to the file.
type inflatingReader struct {
	inflater io.Reader
	file     *file
}

func (r inflatingReader) Read(b []byte) (int, error) {
	n, err := r.inflater.Read(b)
	switch {
	case errors.Is(err, zstd.ErrWindowSizeExceeded):
		err = errs.Invalid("%s needs a larger window than the limit of 512 MiB: pipe it in through zstd -dc --long=31", r.file.name)
	case err != nil && err != io.EOF: //nolint:errorlint // a reader returns io.EOF itself
		err = r.file.damaged(r.file.codec.name, err)
	}
	return n, err
}
