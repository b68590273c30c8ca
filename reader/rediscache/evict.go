package rediscache

import (
	"context"
	"slices"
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
	// OnRemove, if set, is told of each entry that has been removed, with its Bytes.
	OnRemove func(Entry)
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
	passed, entries, err := w.choose(e)
	if err != nil {
		return passed, nil, err
	}
	commands := make([]rueidis.Completed, len(entries))
	for i, entry := range entries { // one each, since a cluster refuses keys of different slots
		commands[i] = w.B().Unlink().Key(keyPrefix + entry.Key).Build()
	}
	for i, reply := range w.do(commands...) {
		switch n, failure := reply.AsInt64(); {
		case failure != nil:
			err = w.withAddr(failure)
		case n > 0:
			removed = append(removed, entries[i].Key)
			if e.OnRemove != nil {
				e.OnRemove(entries[i])
			}
		}
	}
	return passed, removed, err
}

// choose scans one page, and returns how many keys it had and the entries that are to go.
func (w *walker) choose(e Eviction) (passed int, entries []Entry, _ error) {
	passed, keys, err := w.next(e.Match)
	if err == nil && e.Idle > 0 {
		entries, err = w.idleTimes(keys)
		entries = slices.DeleteFunc(entries, func(entry Entry) bool { return entry.Idle < e.Idle })
	} else {
		entries = entriesOf(keys)
	}
	if err == nil && e.OnRemove != nil {
		err = w.addSizes(entries)
	}
	return passed, entries, err
}
