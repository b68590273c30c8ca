package tiers_test

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tiers"
)

// Whatever is taken for an entry may be removed from Redis.
func FuzzParseSharedKey(f *testing.F) {
	for _, seed := range []string{
		"9c/data/1-ab/0-cd.cst:0:16384", "data/1-ab/0-cd.cst:0:16384", "data/1-ab/0-cd.cst:0", "data/1-ab:0:1",
		"other/1-ab/0.cst:0:1", "data/1-ab/x:0:1:2", "a/b/data/1-ab/x:0:1", "/data/1-ab/x:0:1",
	} {
		f.Add(seed)
	}
	grammar := regexp.MustCompile(`^(?:([^/:]+)/)??data/([^/:]+)/[^:]*:[0-9]+:0*([0-9]+)$`)
	f.Fuzz(func(t *testing.T, key string) {
		if entry, ok := tiers.ParseSharedKey(key); ok {
			require.Equal(t, []string{key, entry.TableID, entry.WriteID, strconv.FormatInt(entry.Bytes, 10)}, grammar.FindStringSubmatch(key))
		}
	})
}
