//go:build race

package tabletest

// Work is how much of a costly test's seeds or data to take. The race detector makes it many times as slow.
func Work(all uint64) uint64 { return all / 4 }
