package rediscache

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"
)

// A survey stops once it has passed this many keys, or found this many, in all of Redis.
const (
	surveyKeys    = 100_000
	surveyEntries = 5000
)

// Entry is a key as Get takes it, and how long ago it was last read or written, in whole seconds.
type Entry struct {
	Key  string
	Idle time.Duration
	// Bytes is a block's size, which its key gives. For any other entry, such as a row, it is the memory that Redis uses
	// for it, key and all, or 0 if Redis will not say.
	Bytes int64
}

// Memory is what Redis says of its memory. It is zero if Redis will not say.
type Memory struct {
	Used, Limit int64  // bytes, summed over a cluster's primaries; a Limit of 0 is none
	Policy      string // its maxmemory-policy
}

// Survey is a sample of the entries in Redis.
type Survey struct {
	Entries []Entry
	// Scale is how many entries each one stands for. It is 1 if Entries has them all.
	Scale float64
	// NoIdle, unless it is nil, says why the entries' Idle times are unknown.
	NoIdle error
	// NoSizes is set if Redis would not give the Bytes of some entries.
	NoSizes bool
	Memory  Memory
}

// Survey samples the entries whose keys match, and leaves their idle times as they are. However large Redis is, it
// looks at no more than about 100,000 keys, in the order of their hashes, and returns about 5,000 at most.
func (c *Cache) Survey(ctx context.Context, match func(key string) bool) (s Survey, _ error) {
	err := c.withWalkers(ctx, func(walkers []*walker) error {
		var passed, size int64
		whole := true
		for _, w := range walkers {
			n, err := s.sample(w, match, len(walkers))
			if err != nil {
				return err
			}
			passed += n
			size += w.size
			whole = whole && w.done
			s.Memory = Memory{s.Memory.Used + w.memory.Used, s.Memory.Limit + w.memory.Limit, w.memory.Policy}
		}
		s.Scale = 1
		if !whole && passed > 0 {
			s.Scale = max(1, float64(size)/float64(passed))
		}
		return nil
	})
	return s, err
}

// sample adds one server's part of the sample, and returns how many keys it looked at.
func (s *Survey) sample(w *walker, match func(string) bool, servers int) (passed int64, _ error) {
	enough := len(s.Entries) + surveyEntries/servers
	for pages := max(1, surveyKeys/pageKeys/servers); pages > 0 && !w.done && len(s.Entries) <= enough; pages-- {
		n, keys, err := w.next(match)
		if err != nil {
			return 0, err
		}
		entries, err := w.idleTimes(keys)
		if errors.As(err, new(noIdleTimes)) {
			s.NoIdle = err
			entries = entriesOf(keys)
		} else if err != nil {
			return 0, err
		}
		if err := w.addSizes(entries); err != nil {
			return 0, err
		}
		s.NoSizes = s.NoSizes || w.noSizes
		passed += int64(n)
		s.Entries = append(s.Entries, entries...)
	}
	return passed, nil
}

// parseMemory reads the NAME:VALUE lines of INFO memory.
func parseMemory(info string) (m Memory) {
	for line := range strings.Lines(info) {
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), ":"); name {
		case "used_memory":
			m.Used, _ = strconv.ParseInt(value, 10, 64)
		case "maxmemory":
			m.Limit, _ = strconv.ParseInt(value, 10, 64)
		case "maxmemory_policy":
			m.Policy = value
		}
	}
	return m
}
