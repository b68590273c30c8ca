package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/iox"
)

// Writing whole, aligned pieces of this size lets Linux cache a file in huge pages, which speeds mapped reads.
const pieceBytes = 2 << 20

var pieces = sync.Pool{New: func() any { return new([pieceBytes]byte) }}

// Create implements Store.
func (d Dir) Create(ctx context.Context, name string, r io.Reader) error {
	target, err := d.Path(name)
	if err != nil {
		return err
	}
	file, err := createWithFolders(target, os.O_EXCL)
	if err != nil {
		d.prune(name)
		return fmt.Errorf("%w; %w", err, ErrNotApplied)
	}
	if err = fill(ctx, file, r); err == nil {
		err = d.syncFolders(name)
	}
	if err != nil && d.Delete(context.WithoutCancel(ctx), []string{name}) == nil {
		return fmt.Errorf("%w; %w", err, ErrNotApplied)
	}
	return err
}

func createWithFolders(target string, flag int) (file *os.File, err error) {
	// Another writer's Delete can prune a folder just after it is made.
	for range 8 {
		if err = makeFolder(filepath.Dir(target)); err == nil {
			file, err = os.OpenFile(target, os.O_RDWR|os.O_CREATE|flag, 0o666)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return file, err
}

// makeFolder is os.MkdirAll, but each new folder is durable.
func makeFolder(folder string) error {
	parent := filepath.Dir(folder)
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) || parent == folder {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(parent)
}

// syncFolders makes an object's whole path durable: whoever made its folders may have died before syncing them.
func (d Dir) syncFolders(name string) error {
	for name != "." {
		name = path.Dir(name)
		if err := syncFolder(filepath.Join(string(d), filepath.FromSlash(name))); err != nil {
			return err
		}
	}
	return nil
}

// fill copies r into file, makes it durable and closes it.
func fill(ctx context.Context, file *os.File, r io.Reader) (err error) {
	defer func() {
		closeErr := file.Close()
		if err == nil {
			err = closeErr
		}
	}()
	// One piece is written while the next is read, since a write to the page cache takes as long as making the bytes.
	piece, next := pieces.Get().(*[pieceBytes]byte), pieces.Get().(*[pieceBytes]byte)
	defer pieces.Put(piece)
	defer pieces.Put(next)
	n, readErr := iox.ReadUpTo(r, piece[:])
	for offset := int64(0); readErr == nil; offset += pieceBytes {
		var writing errgroup.Group
		writing.Go(func() error {
			_, err := file.Write(piece[:])
			iox.StartWriteback(file, offset, pieceBytes)
			return cmp.Or(err, ctx.Err())
		})
		n, readErr = iox.ReadUpTo(r, next[:])
		if err := writing.Wait(); err != nil {
			return err
		}
		piece, next = next, piece
	}
	if !errors.Is(readErr, io.EOF) {
		return readErr
	}
	if _, err := file.Write(piece[:n]); err != nil || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	return file.Sync()
}

// swapLock allows one Swap at a time in this process. An fcntl lock cannot do that: it belongs to the whole process,
// which loses it on closing any descriptor of the file.
var swapLock = make(chan struct{}, 1)

// Swap implements Store. Swaps of current.json exclude one another by a lock on current.lock.
func (d Dir) Swap(ctx context.Context, name string, data []byte, tag string) error {
	err := d.replace(ctx, name, data, tag)
	switch {
	case err == nil:
		if err := d.syncFolders(name); err != nil {
			return fmt.Errorf("%w: %w", ErrNotDurable, err)
		}
		return nil
	case errors.Is(err, ErrChanged):
		return err
	default:
		return fmt.Errorf("%w; %w", err, ErrNotApplied)
	}
}

func (d Dir) replace(ctx context.Context, name string, data []byte, tag string) error {
	target, err := d.Path(name)
	if err != nil {
		return err
	}
	stem := strings.TrimSuffix(target, filepath.Ext(target))
	unlock, err := lock(ctx, stem+".lock")
	if err != nil {
		return err
	}
	defer unlock()

	_, current, err := d.Load(ctx, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if current != tag {
		return ErrChanged
	}
	// The lock makes a fixed name safe, and the next swap overwrites whatever a killed one left.
	temporary, err := createWithFolders(stem+".tmp", os.O_TRUNC)
	if err != nil {
		return err
	}
	if err = fill(ctx, temporary, bytes.NewReader(data)); err == nil {
		err = rename(temporary.Name(), target)
	}
	if err != nil {
		_ = os.Remove(temporary.Name()) // err is the one to report
	}
	return err
}

func lock(ctx context.Context, name string) (unlock func(), err error) {
	select {
	case swapLock <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	file, err := createWithFolders(name, 0)
	if err != nil {
		<-swapLock
		return nil, err
	}
	unlock = func() {
		_ = file.Close() // nothing was written
		<-swapLock
	}
	// Polling, unlike a blocking lock, can be cancelled.
	for {
		locked, err := tryLock(file)
		if locked {
			return unlock, nil
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			unlock()
			return nil, &fs.PathError{Op: "lock", Path: name, Err: err}
		}
		time.Sleep(2 * time.Millisecond)
	}
}
