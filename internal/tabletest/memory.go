package tabletest

import "runtime"

// LiveHeap returns the bytes that the process can still reach.
func LiveHeap() int64 {
	runtime.GC()
	runtime.GC() // pools let go on the second
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
