package tiers_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tiers"
)

// Whatever is taken for an entry may be removed from Redis.
func FuzzParseSharedKey(f *testing.F) {
	const table = "9c3ed64e801f9c3ed64e801f9c3ed64e"
	for _, seed := range []string{
		"9c/data/1-ab/0-cd.cst:0:16384", "data/1-ab/0-cd.cst:0:16384", "data/1-ab/0-cd.cst:0", "data/1-ab:0:1",
		"other/1-ab/0.cst:0:1", "data/1-ab/x:0:1:2", "a/b/data/1-ab/x:0:1", "/data/1-ab/x:0:1",
		table + "/AAAAAAAAAA_bbbbbbb-", table + "/AAAAAAAAAA_bbbbbbb", table + "/data/AAAAAA/bbbbbbb", "9c/AAAAAAAAAA_bbbbbbb-",
	} {
		f.Add(seed)
	}
	row := regexp.MustCompile(`^([0-9a-f]{32})/([\w-]{11})[\w-]{8}$`)
	block := regexp.MustCompile(`^(?:([^/:]+)/)??data/([^/:]+)/[^:]*:[0-9]+:0*([0-9]+)$`)
	f.Fuzz(func(t *testing.T, key string) {
		entry, ok := tiers.ParseSharedKey(key)
		if parts := row.FindStringSubmatch(key); parts != nil {
			require.True(t, ok)
			require.Equal(t, tiers.SharedEntry{TableID: parts[1], WriteTag: parts[2], Row: true}, entry)
			require.Zero(t, tiers.SharedBlockBytes(key))
		} else if ok {
			parts := block.FindStringSubmatch(key)
			require.NotNil(t, parts)
			bytes, _ := strconv.ParseInt(parts[3], 10, 64)
			require.Equal(t, tiers.SharedEntry{TableID: parts[1], WriteTag: tiers.WriteTag(parts[2])}, entry)
			if strings.HasSuffix(key, ":"+parts[3]) { // no reader pads a size with zeros
				require.Equal(t, bytes, tiers.SharedBlockBytes(key))
			}
		}
	})
}
