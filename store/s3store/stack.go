package s3store

// growStack makes room for the SDK's deep middleware. Readers send each GET from a new goroutine, whose stack
// would otherwise be copied several times, with more frames to adjust each time: a quarter of a GET's CPU.
//
//go:noinline
func growStack(i int) byte {
	var frame [24 << 10]byte
	frame[i] = 1
	return frame[len(frame)-1-i]
}
