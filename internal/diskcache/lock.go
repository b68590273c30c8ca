package diskcache

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cespare/xxhash/v2"
)

const (
	lockFileName = "cistern-cache.lock"
	writerByte   = 0
)

type lockMode int

const (
	unlocked lockMode = iota
	shared
	exclusive
)

var errNotWriter = errors.New("another process is writing to it, so this one only reads it until that one ends")

// lockFile is empty. Its locks end with their process, however that ends.
type lockFile struct {
	*os.File
	identity      fs.FileInfo
	hasWriterByte bool
}

func (f *lockFile) close() {
	if f != nil {
		_ = f.Close() // nothing was written
	}
}

func (c *cache) pathOf(name string) string { return filepath.Join(c.dir, name) }

// lockByte returns the byte that stands for a layer.
func (l *Layer) lockByte() int64 { return writerByte + 1 + int64(xxhash.Sum64String(l.writeID)>>2) }

// lockDirectory makes this process the directory's writer, or says why it is not.
func (c *cache) lockDirectory() (err error) {
	if info, err := os.Stat(c.pathOf(lockFileName)); c.locks == nil || err != nil || !os.SameFile(info, c.locks.identity) {
		if err := c.openLockFile(); err != nil {
			return err
		}
	}
	if !c.locks.hasWriterByte {
		c.locks.hasWriterByte, err = tryLock(c.locks.File, writerByte, exclusive)
	}
	if err == nil && !c.locks.hasWriterByte {
		return errNotWriter
	}
	return err
}

// openLockFile starts afresh: the directory is new, or somebody has emptied it.
func (c *cache) openLockFile() error {
	c.locks.close()
	c.locks = nil
	for _, l := range c.allLayers() {
		l.locked = false
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	opened, err := os.OpenFile(c.pathOf(lockFileName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	identity, err := opened.Stat()
	if err != nil {
		return errors.Join(err, opened.Close())
	}
	c.locks = &lockFile{File: opened, identity: identity}
	return nil
}

func (c *cache) allLayers() []*Layer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.layers))
}

// lockLayers notes which layers are held, and shows that to other processes.
func (c *cache) lockLayers() {
	for _, l := range c.allLayers() {
		l.inUse = l.holds.Load() > 0
		if c.locks == nil || l.locked == l.inUse {
			continue
		}
		mode := unlocked
		if l.inUse {
			mode = shared
		}
		if done, _ := tryLock(c.locks.File, l.lockByte(), mode); done { // or else at the next upkeep
			l.locked = l.inUse
		}
	}
}

// isHeldElsewhere reports false if it cannot tell: to lose a layer costs only time, but to keep one may keep erased rows.
func (c *cache) isHeldElsewhere(l *Layer) bool {
	if c.locks == nil {
		return false
	}
	isFree, err := tryLock(c.locks.File, l.lockByte(), exclusive)
	if isFree {
		_, _ = tryLock(c.locks.File, l.lockByte(), unlocked) // it cannot be refused
	}
	return !isFree && err == nil
}
