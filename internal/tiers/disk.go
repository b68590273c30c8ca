package tiers

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/diskcache"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// One request reads the disk on a goroutine for every piecesPerDiskReader pieces, up to maxDiskReaders.
const (
	piecesPerDiskReader = 4
	maxDiskReaders      = 16
)

// What waits for a slow disk is on the heap beside the Cache, so it is kept to a part of that.
const (
	diskBacklogShare    = 8
	minDiskBacklogBytes = 4 << 20
)

// OpenDisk gives the source a disk tier. Call it before any layer is opened.
func (s *Source) OpenDisk(dir string, bytes int64) (err error) {
	s.disk, err = diskcache.Open(dir, bytes, func(err error) { s.failed(Disk, err) })
	return err
}

// DiskBytes returns what the disk tier holds, of all the tables that share it.
func (s *Source) DiskBytes() int64 {
	if s.disk == nil {
		return 0
	}
	return s.disk.Bytes()
}

// holdOnDisk lets a version's layers use the disk tier. A write that has no table yet cannot: nothing would find its
// pieces once its rows were erased.
func (s *Source) holdOnDisk(ctx context.Context, manifest catalog.Version, layers []*Layer) {
	if s.disk == nil || manifest.TableID == "" {
		return
	}
	s.mu.Lock()
	for _, l := range layers {
		if l.disk.Load() == nil {
			l.disk.Store(s.disk.Hold(manifest.TableID, l.Index.WriteID))
		}
	}
	s.mu.Unlock()
	// Other handles are given a moment to claim what this version lacks, unless gc has left them no version to open.
	s.firstSweep.Do(func() {
		isOnlyVersion := manifest.Operation == schema.Collect && manifest.Oldest == manifest.Version-1 // whose layers it has
		s.disk.Sweep(ctx, manifest.TableID, func(writeID string) bool {
			return isOnlyVersion && format.WriteBase(writeID) < manifest.Oldest
		})
	})
}

func (l *Layer) releaseDisk() {
	if held := l.disk.Swap(nil); held != nil {
		l.Source.disk.Release(held)
	}
}

// closeDisk leaves the last layers for the next process, and no others.
func (s *Source) closeDisk() {
	if s.disk == nil {
		return
	}
	s.mu.Lock()
	for _, l := range s.layers {
		if !slices.ContainsFunc(s.last, func(last format.Layer) bool { return last.Ref == l.Ref }) {
			l.releaseDisk()
		}
	}
	s.mu.Unlock()
	s.disk.Close()
}

// isOnDisk reports whether the disk tier probably has the piece. It makes no system call.
func (p Place) isOnDisk() bool {
	disk := p.File.Layer.disk.Load()
	return disk != nil && disk.Has(p.diskKey())
}

func (p Place) diskKey() diskcache.Key {
	return diskcache.Key{File: p.File.position, Offset: p.Extent().Offset}
}

// touchParents counts a use of the leaf and the root that led to a piece. While memory has them they are not read from
// the disk, which would take them for cold; yet the next process needs them first.
func (p Place) touchParents(disk *diskcache.Layer) {
	for above := p.Parent; above != nil; above = above.Parent {
		disk.Touch(above.diskKey())
	}
}

// fromDisk lands the flights that the disk tier has right, and returns the rest.
func (l *Layer) fromDisk(flights []*flight) (missed []*flight) {
	disk := l.disk.Load()
	if disk == nil {
		return flights
	}
	landed := make([]bool, len(flights))
	var next atomic.Int64
	read := func() {
		for i := next.Add(1) - 1; i < int64(len(flights)); i = next.Add(1) - 1 {
			landed[i] = l.landFromDisk(disk, flights[i])
		}
	}
	var others sync.WaitGroup
	for range min(len(flights)/piecesPerDiskReader, maxDiskReaders) - 1 {
		others.Go(read)
	}
	read()
	others.Wait()
	for i, f := range flights {
		if !landed[i] {
			missed = append(missed, f)
		}
	}
	if len(missed) == 0 || l.abandonReadAhead(missed) {
		return nil
	}
	l.Source.update(Disk, func(t *TierStats) { t.Misses += int64(len(missed)) })
	return missed
}

func (l *Layer) landFromDisk(disk *diskcache.Layer, f *flight) bool {
	s := l.Source
	key := f.diskKey()
	f.touchParents(disk)
	began := time.Now()
	data, err := disk.Get(key, int(f.Length))
	if data == nil && err == nil {
		return false
	}
	if err == nil && f.Check(data) != nil {
		err = fmt.Errorf("the cache directory holds the wrong bytes for %s at byte %d", f.File.Path(), f.Offset)
	}
	s.fetched(Fetch{Tier: Disk, Bytes: int64(len(data)), Time: time.Since(began), Err: err})
	if err != nil {
		disk.Forget(key)
		return false
	}
	s.update(Disk, func(t *TierStats) { t.Hits++ })
	l.land(f, data, Disk, nil)
	return true
}

// abandonReadAhead ends some flights if nobody waits for any of them, and reports whether it has. They were to share
// the request for a piece that has turned out to be on disk or on its way, and are not worth one of their own.
func (l *Layer) abandonReadAhead(flights []*flight) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range flights {
		if slices.ContainsFunc(f.wants, func(w Want) bool { return w.Arrivals != nil }) {
			return false
		}
	}
	for _, f := range flights {
		delete(l.flights, f.Address())
	}
	return true
}

type preloadingKey struct{}

// Preloading marks the reads of a warm. The disk tier keeps all that they fetch, even if they must wait for it.
func Preloading(ctx context.Context) context.Context {
	return context.WithValue(ctx, preloadingKey{}, true)
}

// toDisk copies a piece, as it is stored and once it is checked, to the disk tier. Call it before the flight lands, so
// that a caller who then closes the table waits for the write.
func (l *Layer) toDisk(ctx context.Context, f *flight, stored []byte) {
	disk := l.disk.Load()
	switch {
	case disk == nil:
	case ctx.Value(preloadingKey{}) != nil:
		disk.Preload(ctx, f.diskKey(), stored)
	default:
		disk.Put(f.diskKey(), stored, max(l.Source.Cache.budget/diskBacklogShare, minDiskBacklogBytes))
	}
}
