package input

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/internal/files/readahead"
)

// fileSystem is where inputs are: on this host, or in a bucket. A path is as messages show it. It is safe for
// concurrent use.
type fileSystem interface {
	// stat describes an input, following a link.
	stat(path string) (entry, error)
	// list returns what is in a directory, in the order of the names.
	list(dir string) ([]entry, error)
	// has reports whether there is such an entry. It fails only if asking again might tell more: what may not be seen is absent.
	has(path string, kind entryKind) (bool, error)
	// resolve returns the one path, from the root and with no links, that leads where a path does.
	resolve(path string) (string, error)
	join(dir, name string) string
	// split undoes join. The root has no name, and is its own directory.
	split(path string) (dir, name string)
	// route returns the names that a path goes through.
	route(path string) []string
	// add returns the bytes of a regular file, which is read after those added before it.
	add(e entry) storage
}

type entryKind int

const (
	regularFile entryKind = iota + 1
	directory
	otherFile // a pipe or a device
)

// entry is a file or a directory.
type entry struct {
	path, name string
	kind       entryKind
	size       int64
	isLink     bool
	etag       string // of an object
	err        error  // why it could not be described
}

// storage is a file's bytes.
type storage interface {
	open() (openFile, error)
	// expect says what will be read from now on, besides the file's ends.
	expect(spans ...readahead.Span)
}

// openFile is safe for concurrent reads.
type openFile interface {
	io.ReaderAt
	// close returns the failure of a request that a read made, since a library may have passed that off as damage.
	close() error
}

// localFiles is this host's file system.
type localFiles struct{}

func (localFiles) stat(path string) (entry, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return entry{}, errs.Invalid("%s: no such file or directory", path)
	case err != nil:
		return entry{}, errs.Invalid("%w", err)
	}
	e := entry{path: path, name: info.Name(), kind: otherFile, size: info.Size()}
	if info.IsDir() {
		e.kind = directory
	} else if info.Mode().IsRegular() {
		e.kind = regularFile
	}
	return e, nil
}

func (l localFiles) list(dir string) ([]entry, error) {
	listed, err := os.ReadDir(dir)
	if err != nil {
		return nil, errs.Invalid("%w", err)
	}
	entries := make([]entry, len(listed))
	for i, found := range listed {
		e, err := l.stat(filepath.Join(dir, found.Name()))
		e.name = found.Name()
		e.isLink = found.Type() == fs.ModeSymlink
		e.err = err
		entries[i] = e
	}
	return entries, nil
}

func (l localFiles) has(path string, kind entryKind) (bool, error) {
	e, _ := l.stat(path)
	return e.kind == kind, nil
}

// resolve does without filepath.Abs, which would let .. cancel a link.
func (localFiles) resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		working, err := os.Getwd()
		if err != nil {
			return "", errs.Invalid("%w", err)
		}
		path = working + string(os.PathSeparator) + path
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", errs.Invalid("%w", err)
	}
	return resolved, nil
}

func (localFiles) join(dir, name string) string { return filepath.Join(dir, name) }

func (localFiles) split(path string) (dir, name string) {
	_, name = filepath.Split(path)
	return filepath.Dir(path), name
}

func (localFiles) route(path string) []string {
	return strings.Split(filepath.Clean(path), string(os.PathSeparator))
}

func (localFiles) add(e entry) storage { return localFile{e.path, e.size} }

// localFile holds no descriptor between passes.
type localFile struct {
	path string
	size int64
}

func (f localFile) open() (openFile, error) {
	opened, err := os.Open(f.path)
	if err != nil {
		return nil, errs.Invalid("%w", err)
	}
	if info, err := opened.Stat(); err != nil || info.Size() != f.size {
		_ = opened.Close()
		return nil, changed(f.path)
	}
	return openLocalFile{opened}, nil
}

func (localFile) expect(...readahead.Span) {} // the system reads ahead by itself

type openLocalFile struct{ *os.File }

func (f openLocalFile) close() error {
	_ = f.Close() // it was only read
	return nil
}

func changed(path string) error {
	return errs.Invalid("%s changed while it was being read: wait until it is complete", path)
}
