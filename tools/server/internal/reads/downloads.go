package reads

import (
	"crypto/sha256"
	"sync"
	"time"

	"github.com/cistern/cistern/internal/wire"
)

const (
	// A URL that is not being read keeps its file for spoolTime, and its version for downloadTime.
	spoolTime    = time.Minute
	downloadTime = time.Hour
	maxDownloads = 10_000
)

// downloadKey is a hash, since a URL may be long, and may hold keys.
type downloadKey [sha256.Size]byte

// download is what is remembered of a URL that is read by ranges.
type download struct {
	key downloadKey
	// These are under the lock of downloads.
	users, senders int
	lastSent       time.Time
	timer          *time.Timer

	// The rest belongs to the user that has the turn or, while there are no users, to the holder of that lock.
	turn                  chan struct{}
	version, commit, etag string
	spool                 *spool // nil if it is yet to be made, or made again
}

// downloads has every download, and counts the bytes of their spools.
type downloads struct {
	mu    sync.Mutex
	byKey map[downloadKey]*download
	bytes int64
}

// enter returns a scan's download, which must be left.
func (all *downloads) enter(s *scan) (*download, error) {
	key := sha256.Sum256([]byte(s.table.Name + " " + s.style.mediaType + " " + s.request.URL.RawQuery))
	all.mu.Lock()
	defer all.mu.Unlock()
	d := all.byKey[key]
	if d == nil {
		if len(all.byKey) >= maxDownloads && !all.forgetOldest() {
			return nil, wire.Refuse(wire.Busy, "the server is at its limit of %d URLs that are being read by ranges: try again", maxDownloads)
		}
		if all.byKey == nil {
			all.byKey = map[downloadKey]*download{}
		}
		d = &download{key: key, turn: make(chan struct{}, 1)}
		d.timer = time.AfterFunc(spoolTime, func() { all.age(d) })
		all.byKey[key] = d
	}
	d.users++
	return d, nil
}

func (all *downloads) leave(d *download) {
	all.mu.Lock()
	defer all.mu.Unlock()
	d.users--
	if d.users == 0 && d.lastSent.IsZero() {
		all.forget(d)
		return
	}
	d.timer.Reset(spoolTime - time.Since(d.lastSent))
}

func (all *downloads) startSending(d *download) {
	all.mu.Lock()
	defer all.mu.Unlock()
	d.senders++
}

func (all *downloads) endSending(d *download) {
	all.mu.Lock()
	defer all.mu.Unlock()
	d.senders--
	d.lastSent = time.Now()
}

// dropIfQuiet is for the user that has the turn.
func (all *downloads) dropIfQuiet(d *download) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if !d.isQuiet() {
		return false
	}
	all.dropSpool(d)
	return true
}

func (d *download) isQuiet() bool { return d.senders == 0 && time.Since(d.lastSent) >= quietTime }

func (all *downloads) age(d *download) {
	all.mu.Lock()
	defer all.mu.Unlock()
	switch idle := time.Since(d.lastSent); {
	case d.users > 0 || all.byKey[d.key] != d: // leave sets the timer again
	case idle >= downloadTime:
		all.forget(d)
	case idle >= spoolTime:
		all.dropSpool(d)
		d.timer.Reset(downloadTime - idle)
	}
}

// grow counts more bytes for a spool that is being written. To make room, it drops those that have no users.
func (all *downloads) grow(bytes, limit int64) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	for all.bytes+bytes > limit {
		oldest := all.oldest(func(d *download) bool { return d.spool != nil })
		if oldest == nil {
			return false
		}
		all.dropSpool(oldest)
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

// oldest returns the download with no users that was sent longest ago, of those that meet a condition, or nil.
func (all *downloads) oldest(meets func(*download) bool) (oldest *download) {
	for _, d := range all.byKey {
		if d.users == 0 && meets(d) && (oldest == nil || d.lastSent.Before(oldest.lastSent)) {
			oldest = d
		}
	}
	return oldest
}

func (all *downloads) forgetOldest() bool {
	oldest := all.oldest((*download).isQuiet)
	if oldest != nil {
		all.forget(oldest)
	}
	return oldest != nil
}

func (all *downloads) forget(d *download) {
	d.timer.Stop()
	all.dropSpool(d)
	delete(all.byKey, d.key)
}

func (all *downloads) dropSpool(d *download) {
	if d.spool != nil {
		all.bytes -= d.spool.close()
		d.spool = nil
	}
}
