package server

import (
	"sync"
	"time"

	"github.com/cistern/cistern/internal/diskcache"
)

// A full disk fails every second.
const cacheDirWarningInterval = time.Minute

// openCacheDir holds the directory open for the server's life, whichever tables are, and logs its failures.
func (s *Server) openCacheDir() (err error) {
	if s.config.CacheDir == "" {
		return nil
	}
	var mu sync.Mutex
	var warned time.Time
	s.disk, err = diskcache.Open(s.config.CacheDir, s.config.CacheDirBytes, func(err error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(warned) >= cacheDirWarningInterval {
			warned = time.Now()
			s.log.Warn("the cache directory cannot be written, and reads go on without it", "error", err)
		}
	})
	return err
}
