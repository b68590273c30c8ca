package main

import (
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Pebble reads its columnar blocks faster, and writes its row blocks faster, so each case gets the better.
const pebbleToRead, pebbleToWrite = pebble.FormatNewest, pebble.FormatFlushableIngestExcises

// pebbleOptions are the fastest that were found: uncompressed blocks of 32 KiB under one index, all in the cache.
func pebbleOptions(format pebble.FormatMajorVersion) *pebble.Options {
	options := &pebble.Options{
		CacheSize: 8 << 30, DisableAutomaticCompactions: true, FormatMajorVersion: format, Logger: quietLogger{pebble.DefaultLogger},
	}
	for level := range options.Levels {
		options.Levels[level] = pebble.LevelOptions{FilterPolicy: bloom.FilterPolicy(10), BlockSize: 32 << 10, IndexBlockSize: 16 << 20}
	}
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	options.EnsureDefaults()
	return options
}

type quietLogger struct{ pebble.Logger }

func (quietLogger) Infof(string, ...any) {}

// writeSSTable writes sorted pairs to one durable file. With several, a cursor would often have to change files.
func writeSSTable(path string, data pairs, options *pebble.Options) (rows uint64, err error) {
	file, err := vfs.Default.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return 0, err
	}
	// As Pebble's own flushes do, let the disk work while the file is written.
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: options.BytesPerSync})
	const bottomLevel = 6
	w := sstable.NewWriter(objstorageprovider.NewFileWritable(file), options.MakeWriterOptions(bottomLevel, options.FormatMajorVersion.MaxTableFormat()))
	for key, value := range data {
		if err := w.Set(key, value); err != nil {
			return 0, errors.Join(err, w.Close())
		}
		rows++
	}
	return rows, w.Close()
}

// createPebble ingests the pairs into the bottom level, so that a read meets one table.
func createPebble(ctx context.Context, dir string, data pairs, options *pebble.Options) error {
	if _, err := writeSSTable(dir+".sst", data, options); err != nil {
		return err
	}
	db, err := pebble.Open(dir, options)
	if err != nil {
		return err
	}
	return errors.Join(db.Ingest(ctx, []string{dir + ".sst"}), db.Close())
}

type pebblePeer struct {
	db *pebble.DB
	// A filter only slows a read of a key that is there, so misses have a cursor of their own.
	plain, filtered *pebble.Iterator
}

func openPebble(dir string, options *pebble.Options) (p *pebblePeer, err error) {
	p = new(pebblePeer)
	if p.db, err = pebble.Open(dir, options); err != nil {
		return nil, err
	}
	if p.plain, err = p.db.NewIter(nil); err == nil {
		p.filtered, err = p.db.NewIter(&pebble.IterOptions{UseL6Filters: true})
	}
	return p, err
}

// forMisses returns the same database, read through its filters.
func (p *pebblePeer) forMisses() *pebblePeer { return &pebblePeer{plain: p.filtered} }

func (p *pebblePeer) get(key []byte) []byte {
	if !p.plain.SeekPrefixGE(key) {
		return nil
	}
	return p.plain.Value()
}

func (p *pebblePeer) seek(key []byte) (k, v []byte) { return p.pair(p.plain.SeekGE(key)) }

func (p *pebblePeer) next() (k, v []byte) { return p.pair(p.plain.Next()) }

func (p *pebblePeer) pair(valid bool) (k, v []byte) {
	if !valid {
		return nil, nil
	}
	return p.plain.Key(), p.plain.Value()
}

func (p *pebblePeer) Close() error {
	return errors.Join(p.plain.Close(), p.filtered.Close(), p.db.Close())
}
