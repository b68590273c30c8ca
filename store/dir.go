package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Dir is a Store in a local directory, which the first write makes. Readers map its files into memory.
type Dir string

// Mappable is a Store whose objects are local files, which readers map into memory in place of calling ReadAt.
// Dir is one, and so is a wrapper that embeds a Dir. One that must see every read embeds a Store instead.
type Mappable interface {
	Store
	// Path returns the file that holds an object.
	Path(name string) (string, error)
}

// Path returns the file that holds an object.
func (d Dir) Path(name string) (string, error) {
	local, err := filepath.Localize(name)
	if name == "." { // a valid path, but the directory itself
		err = fs.ErrInvalid
	}
	if err != nil {
		return "", fmt.Errorf("object name %q: %w", name, err)
	}
	return filepath.Join(string(d), local), nil
}

func (d Dir) open(ctx context.Context, name string) (*os.File, error) {
	file, err := d.Path(name)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	return os.Open(file)
}

// ReadAt implements Store.
func (d Dir) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	file, err := d.open(ctx, name)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err = file.ReadAt(p, off); errors.Is(err, io.EOF) {
		return &fs.PathError{Op: "read", Path: file.Name(), Err: io.ErrUnexpectedEOF}
	}
	return err
}

// Load implements Store.
func (d Dir) Load(ctx context.Context, name string) ([]byte, string, error) {
	file, err := d.open(ctx, name)
	if err != nil {
		return nil, "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, "", err
	}
	if info.Size() > MaxLoadBytes {
		return nil, "", fmt.Errorf("%s has %d bytes, past the limit of %d", file.Name(), info.Size(), MaxLoadBytes)
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxLoadBytes))
	return data, fmt.Sprintf("%x", sha256.Sum256(data)), err
}

// List implements Store. It follows no symbolic link below the directory.
func (d Dir) List(ctx context.Context, prefix string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		root := os.DirFS(filepath.Clean(string(d)))
		err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return nil
			case err != nil:
				return err
			case entry.IsDir() && name != "." && !strings.HasPrefix(name, prefix) && !strings.HasPrefix(prefix, name+"/"):
				return fs.SkipDir
			case entry.Type().IsRegular() && strings.HasPrefix(name, prefix) && !yield(name, nil):
				return fs.SkipAll
			}
			return ctx.Err()
		})
		if err != nil {
			yield("", err)
		}
	}
}

// Delete implements Store. It also removes the folders that it leaves empty.
func (d Dir) Delete(ctx context.Context, names []string) error {
	for _, name := range names {
		file, err := d.Path(name)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		d.prune(name)
	}
	return nil
}

// prune removes the empty folders above an object, but never the directory itself.
func (d Dir) prune(name string) {
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		local := filepath.Join(string(d), filepath.FromSlash(folder))
		if info, err := os.Lstat(local); err != nil || !info.IsDir() || os.Remove(local) != nil {
			return
		}
	}
}
