package tiers

import "testing"

// LimitMappings lowers the process's limit until the test ends.
func LimitMappings(t *testing.T, limit int32) {
	was := maxMappings
	maxMappings = limit
	t.Cleanup(func() { maxMappings = was })
}
