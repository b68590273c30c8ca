package output

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/iox"
)

// ReplaceFile gives path what fill writes, or, if anything fails, leaves it as it was. It follows a link and
// keeps an old file's permissions. A device or a pipe, which cannot be replaced, is written in place.
func ReplaceFile(path string, fill func(io.Writer) error) error {
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return errs.Invalid("%w", err)
		}
		return closeAfter(file, fill(file))
	}
	target := path
	if old != nil {
		if target, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	// Unlike os.CreateTemp, this lets the umask decide a new file's permissions.
	temporary := filepath.Join(filepath.Dir(target), ".cistern-"+rand.Text()+".tmp")
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return errs.Invalid("cannot create %s: %w", path, errors.Unwrap(err))
	}
	if err = closeAfter(file, fillDurably(file, old, fill)); err == nil {
		err = os.Rename(temporary, target)
	}
	if err == nil {
		return nil
	}
	_ = os.Remove(temporary) // err says more
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == temporary {
		return fmt.Errorf("%s %s: %w", failed.Op, path, failed.Err)
	}
	return err
}

func fillDurably(file *os.File, old fs.FileInfo, fill func(io.Writer) error) error {
	if old != nil {
		if err := file.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := fill(&eagerFile{file: file}); err != nil {
		return err
	}
	return file.Sync()
}

// writebackBytes is how much is written between two calls on the disk to start.
const writebackBytes = 4 << 20

// eagerFile has the disk work while more is encoded, so that little is left for the sync.
type eagerFile struct {
	file    *os.File
	written int64
	started int64
}

func (f *eagerFile) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	f.written += int64(n)
	// The last part is left alone: it is about to be written to again.
	if whole := f.written / writebackBytes * writebackBytes; whole > f.started {
		iox.StartWriteback(f.file, f.started, whole-f.started)
		f.started = whole
	}
	return n, err
}

func closeAfter(file io.Closer, err error) error { return cmp.Or(err, file.Close()) }
