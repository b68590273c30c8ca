package rediscache

import (
	"context"
	"time"

	"github.com/redis/rueidis"
)

// Eviction chooses the entries that Evict removes.
type Eviction struct {
	// Match is given keys as Get takes them, and no others of Redis's. It is required.
	Match func(key string) bool
	// Idle, unless 0, spares the entries that have been read or written since that long ago. If Redis does not keep
	// that time, as under an LFU policy, the error matches reader.ErrInvalid.
	Idle time.Duration
	// OnProgress, if set, is told the keys of each batch that has been removed, and that the search has passed about
	// that many of all the keys in Redis.
	OnProgress func(removed []string, passed, total int64)
}

// Evict goes through every key of every primary, a few hundred at a time, and removes the chosen entries. One that is
// written meanwhile may stay.
func (c *Cache) Evict(ctx context.Context, e Eviction) error {
	return c.withWalkers(ctx, func(walkers []*walker) error {
		var passed, total int64
		for _, w := range walkers {
			total += w.size
		}
		for _, w := range walkers {
			for !w.done {
				n, removed, err := w.evictPage(e)
				passed += int64(n)
				if e.OnProgress != nil {
					e.OnProgress(removed, min(passed, total), total)
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (w *walker) evictPage(e Eviction) (passed int, removed []string, _ error) {
	passed, keys, err := w.next(e.Match)
	if err == nil && e.Idle > 0 {
		keys, err = w.idleFor(e.Idle, keys)
	}
	if err != nil {
		return passed, nil, err
	}
	commands := make([]rueidis.Completed, len(keys))
	for i, key := range keys { // one each, since a cluster refuses keys of different slots
		commands[i] = w.B().Unlink().Key(keyPrefix + key).Build()
	}
	for i, reply := range w.do(commands...) {
		if n, failure := reply.AsInt64(); failure != nil {
			err = w.withAddr(failure)
		} else if n > 0 {
			removed = append(removed, keys[i])
		}
	}
	return passed, removed, err
}

func (w *walker) idleFor(least time.Duration, keys []string) (idle []string, _ error) {
	entries, err := w.idleTimes(keys)
	for _, entry := range entries {
		if entry.Idle >= least {
			idle = append(idle, entry.Key)
		}
	}
	return idle, err
}
