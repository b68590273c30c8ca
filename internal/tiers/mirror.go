package tiers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
)

const (
	mirrorFiles      = 4 // at once, of all a table's layers
	mirrorChunkBytes = 4 << 20
	firstMirrorPause = time.Second
	maxMirrorPause   = 10 * time.Minute

	// Only files with this ending are ever deleted, so a mirror in the wrong directory harms nothing.
	mirrorSuffix = ".cistern-mirror"
)

// ErrMirror marks the failure of a mirrored file, which is read from the store from then on.
var ErrMirror = errors.New("in the mirror's copy")

// mirror keeps a local copy of the layer's files for as long as it is open.
func (l *Layer) mirror(tableID string) {
	s := l.Source
	defer s.background.Done()
	ctx, cancel := context.WithCancel(s.life)
	defer cancel()
	defer context.AfterFunc(l.life, cancel)()
	// A table has no id until its first commit, and must not sweep another's copies meanwhile.
	folder := filepath.Join(s.MirrorDir, cmp.Or(tableID, l.Index.WriteID))
	defer s.sweep(folder)

	s.sweep(folder)
	for i := range l.Files {
		// A copy has its name only once it is whole, and each piece is checked when it is first read.
		_ = l.Files[i].adopt(folder)
	}
	for pause := firstMirrorPause; ; pause = min(2*pause, maxMirrorPause) {
		var again <-chan time.Time
		if err := l.download(ctx, folder); err != nil && ctx.Err() == nil {
			s.failed(Mapped, fmt.Errorf("mirror: %w", err))
			again = time.After(pause)
		}
		select {
		case <-again:
		case <-ctx.Done():
			return
		}
	}
}

// sweep deletes the copies of layers that are not open, an earlier process's among them.
func (s *Source) sweep(folder string) {
	entries, _ := os.ReadDir(folder) // a download will say what is wrong with it
	kept := map[string]bool{s.partialPrefix: true}
	s.mu.Lock()
	for _, l := range s.layers {
		kept[l.Index.WriteID] = s.life.Err() == nil
	}
	for _, l := range s.last {
		kept[l.WriteID()] = true
	}
	s.mu.Unlock()
	removeCopies(folder, entries, kept)
}

func removeCopies(folder string, entries []os.DirEntry, kept map[string]bool) {
	for _, entry := range entries {
		if write, _, _ := strings.Cut(entry.Name(), "."); strings.HasSuffix(entry.Name(), mirrorSuffix) && !kept[write] {
			_ = os.Remove(filepath.Join(folder, entry.Name())) // the next sweep tries again
		}
	}
}

// ClearMirror deletes the copies that a closed table has left in a mirror's directory, under its id or its write's.
func ClearMirror(dir, id string) {
	folder := filepath.Join(dir, id)
	entries, _ := os.ReadDir(folder) // there may never have been one
	removeCopies(folder, entries, nil)
}

func (f *File) copyName(folder string) string {
	return filepath.Join(folder, f.Layer.Index.WriteID+"."+f.Name+mirrorSuffix)
}

func (l *Layer) download(ctx context.Context, folder string) error {
	// The bucket may be private, so the copy is.
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(mirrorFiles)
	damage := make([]error, len(l.Files))
	for i := 0; i < len(l.Files) && ctx.Err() == nil; i++ {
		f := &l.Files[i]
		f.mu.Lock()
		settled := f.settled
		f.mu.Unlock()
		if !settled {
			group.Go(func() error {
				err := f.download(ctx, folder)
				if errors.Is(err, errs.ErrCorrupt) { // unlike a full disk or an outage, it says nothing of the other files
					damage[i] = err
					err = nil
				}
				return err
			})
		}
	}
	return cmp.Or(group.Wait(), cmp.Or(damage...))
}

func (f *File) download(ctx context.Context, folder string) error {
	if err := f.Layer.Source.downloads.Acquire(ctx, 1); err != nil {
		return err
	}
	defer f.Layer.Source.downloads.Release(1)
	partial, err := os.CreateTemp(folder, f.Layer.Source.partialPrefix+".*"+mirrorSuffix)
	if err != nil {
		return err
	}
	if err = errors.Join(f.copyTo(ctx, partial), partial.Close()); err == nil {
		err = os.Rename(partial.Name(), f.copyName(folder))
	}
	if err != nil {
		_ = os.Remove(partial.Name()) // err says more
		return err
	}
	return f.adopt(folder)
}

func (f *File) copyTo(ctx context.Context, dst *os.File) (err error) {
	var chunk []byte
	var crc uint32
	for at, size := int64(0), int64(f.Size); at < size; at += mirrorChunkBytes {
		if chunk, err = f.read(ctx, chunk, at, min(at+mirrorChunkBytes, size)); err != nil {
			return err
		}
		if _, err := dst.Write(chunk); err != nil {
			return err
		}
		crc = format.Checksum(crc, chunk)
	}
	if crc != f.CRC {
		return errs.Corrupt("%s does not match its checksum", f.Path())
	}
	return dst.Sync()
}

// adopt maps the file's copy, and has readers start again from its root.
func (f *File) adopt(folder string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.settled {
		return nil
	}
	err := f.mapFrom(f.copyName(folder))
	if f.mapped == nil {
		return err
	}
	f.mirror = f.copyName(folder)
	f.uncached.Store(true)
	f.Layer.Source.Cache.dropRoot(f)
	f.Layer.Mirrored.Add(1)
	return nil
}

// MappingFailed takes an error in reading mapped bytes. If they are a mirror's, it gives up that copy.
func (f *File) MappingFailed(err error) error {
	s := f.Layer.Source
	if s.MirrorDir == "" {
		return err
	}
	err = fmt.Errorf("%w: %w", ErrMirror, err)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.mirror != "" {
		_ = os.Remove(f.mirror) // or else the next process gives it up too
		f.mirror = ""
		f.uncached.Store(false)
		f.Layer.Mirrored.Add(-1)
		s.failed(Mapped, err)
	}
	if root := f.LoadedRoot.Load(); root != nil && root.Mapped != nil {
		s.Cache.dropRoot(f)
	}
	return err
}
