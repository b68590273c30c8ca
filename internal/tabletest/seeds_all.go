//go:build !race

package tabletest

// Seeds is how many of a costly test's seeds to run.
func Seeds(all uint64) uint64 { return all }
