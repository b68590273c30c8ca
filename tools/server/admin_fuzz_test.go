package server

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// Whatever parseEntry takes for an entry may be removed from Redis.
func FuzzParseEntry(f *testing.F) {
	for _, seed := range []string{"data/1-ab/0-cd.cst:0:16384", "data/1-ab/0-cd.cst:0", "data/1-ab:0:1", "other/1-ab/0.cst:0:1", "data/1-ab/x:0:1:2"} {
		f.Add(seed)
	}
	grammar := regexp.MustCompile(`^data/([^/:]+)/[^:]*:[0-9]+:0*([0-9]+)$`)
	f.Fuzz(func(t *testing.T, key string) {
		if writeID, bytes := parseEntry(key); writeID != "" {
			require.Equal(t, []string{key, writeID, strconv.FormatInt(bytes, 10)}, grammar.FindStringSubmatch(key))
		}
	})
}
