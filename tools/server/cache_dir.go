package server

import (
	"errors"
	"io/fs"
	"maps"
	"sync"
	"time"

	"github.com/cistern/cistern/internal/diskcache"
)

// A full disk fails every second, so each cause is logged only this often.
const cacheDirWarningInterval = time.Minute

// openCacheDir holds the directory open for the server's life, whichever tables are, and logs its failures.
func (s *Server) openCacheDir() (err error) {
	if s.config.CacheDir == "" {
		return nil
	}
	var mu sync.Mutex
	warned := map[string]time.Time{} // by cause
	s.disk, err = diskcache.Open(s.config.CacheDir, s.config.CacheDirBytes, func(err error) {
		mu.Lock()
		defer mu.Unlock()
		maps.DeleteFunc(warned, func(_ string, at time.Time) bool { return time.Since(at) >= cacheDirWarningInterval })
		cause := causeOf(err)
		if warned[cause].IsZero() {
			warned[cause] = time.Now()
			s.log.Warn("the cache directory cannot be written, and reads go on", "error", err)
		}
	})
	return err
}

// causeOf leaves out the name of the file, since a bad disk fails many in the same way.
func causeOf(err error) string {
	if ofFile, ok := errors.AsType[*fs.PathError](err); ok {
		return ofFile.Err.Error()
	}
	return err.Error()
}
