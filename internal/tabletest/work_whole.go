//go:build !race

package tabletest

// Work is how much of a costly test's seeds or data to take: all, without the race detector.
func Work(all uint64) uint64 { return all }
