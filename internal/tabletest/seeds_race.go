//go:build race

package tabletest

// Seeds is how many of a costly test's seeds to run. The race detector makes each take many times as long.
func Seeds(all uint64) uint64 { return all / 4 }
