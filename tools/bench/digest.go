package main

// mix folds a value into a digest, so that both values and their order count.
func mix(digest, value uint64) uint64 { return digest*31 + value }

// ends digests a byte string by its length and its first, middle and last bytes.
// That brings all of a short one from memory.
func ends[T string | []byte](value T) uint64 {
	if len(value) == 0 {
		return 0
	}
	return uint64(len(value))<<24 | uint64(value[0])<<16 | uint64(value[len(value)/2])<<8 | uint64(value[len(value)-1])
}
