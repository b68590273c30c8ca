package tabletest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// KeyShapes draw string keys that are hard to search, each in its own way.
var KeyShapes = map[string]func(*rand.Rand) string{
	"uuid": func(r *rand.Rand) string { return fmt.Sprintf("%08x-%04x", r.Uint32(), r.IntN(1<<16)) },
	"path": func(r *rand.Rand) string {
		return fmt.Sprintf("tenant:%d:%s:user:%d", 8+r.IntN(4), []string{"cart", "session", "settings"}[r.IntN(3)], r.IntN(10_000_000))
	},
	"prefixes and zeros": func(r *rand.Rand) string {
		return joined(r, r.IntN(14), "\x00", "\x00\x00\x00\x00\x00\x00\x00", "a", "\xff")
	},
	"nested stretches": func(r *rand.Rand) string { return joined(r, 16, "/a-long-folder", "/a-long-foldes") },
	"long stretches": func(r *rand.Rand) string {
		return joined(r, 1, "a", "b") + strings.Repeat("-", 140) + joined(r, 1, "head", "heae") + fmt.Sprint(r.IntN(1e6))
	},
	"skewed": func(r *rand.Rand) string { return fmt.Sprint(r.Uint64() >> r.IntN(48)) },
}

func joined(r *rand.Rand, n int, parts ...string) string {
	var text strings.Builder
	for range n {
		text.WriteString(parts[r.IntN(len(parts))])
	}
	return text.String()
}

// SortedKeys draws n keys, and returns the distinct ones in order.
func SortedKeys(r *rand.Rand, n int, shape func(*rand.Rand) string) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = shape(r)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Lookalikes returns a key, and some that are easy to take for it.
func Lookalikes(r *rand.Rand, key string) []string {
	alike := []string{key, key + "\x00", key + "5", key[:r.IntN(len(key)+1)]}
	if key != "" {
		changed := []byte(key)
		changed[r.IntN(len(key))] += []byte{1, 0xff, 0x80, 10}[r.IntN(4)]
		alike = append(alike, string(changed))
	}
	return alike
}
