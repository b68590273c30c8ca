package reads

import (
	"crypto/sha256"
	"sync"
	"time"
)

// spoolTime is how long a scan that is not being read keeps its file.
const spoolTime = time.Minute

// downloadKey is a hash, since a URL may be long, and may hold keys.
type downloadKey [sha256.Size]byte

// download is a scan of one commit that is being read by ranges.
type download struct {
	key downloadKey
	// These are under the lock of downloads.
	users    int
	lastUsed time.Time
	timer    *time.Timer

	// spool is nil until a user that has the turn makes it. It then stays for as long as there are users.
	turn  chan struct{}
	spool *spool
}

// downloads has those with users or a spool, and counts the bytes of the spools.
type downloads struct {
	mu    sync.Mutex
	byKey map[downloadKey]*download
	bytes int64
}

// enter returns a download, which must be left.
func (all *downloads) enter(key downloadKey) *download {
	all.mu.Lock()
	defer all.mu.Unlock()
	d := all.byKey[key]
	if d == nil {
		if all.byKey == nil {
			all.byKey = map[downloadKey]*download{}
		}
		d = &download{key: key, turn: make(chan struct{}, 1)}
		d.timer = time.AfterFunc(spoolTime, func() { all.expire(d) })
		all.byKey[key] = d
	}
	d.users++
	return d
}

func (all *downloads) leave(d *download) {
	all.mu.Lock()
	defer all.mu.Unlock()
	d.users--
	if d.users == 0 && d.spool == nil {
		all.forget(d)
		return
	}
	d.lastUsed = time.Now()
	d.timer.Reset(spoolTime)
}

func (all *downloads) expire(d *download) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if d.users == 0 && all.byKey[d.key] == d {
		all.forget(d)
	}
}

// grow counts more bytes for a spool that is being written. To make room, it drops those that have no users.
func (all *downloads) grow(bytes, limit int64) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	for all.bytes+bytes > limit {
		oldest := all.oldestUnused()
		if oldest == nil {
			return false
		}
		all.forget(oldest)
	}
	all.bytes += bytes
	return true
}

// discard ends a spool that no download has.
func (all *downloads) discard(s *spool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.bytes -= s.close()
}

// The callers of the methods below hold the lock.

func (all *downloads) oldestUnused() (oldest *download) {
	for _, d := range all.byKey {
		if d.users == 0 && (oldest == nil || d.lastUsed.Before(oldest.lastUsed)) {
			oldest = d
		}
	}
	return oldest
}

func (all *downloads) forget(d *download) {
	d.timer.Stop()
	delete(all.byKey, d.key)
	if d.spool != nil {
		all.bytes -= d.spool.close()
	}
}
