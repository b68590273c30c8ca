package objects

import "slices"

// compress returns a compressed block (SPEC.md, section 8.1), which is no smaller. Its Zstandard frame (RFC 8878)
// does not give its content size, as a streaming compressor's would not, and has several blocks.
func compress(block []byte) []byte {
	const (
		magic        = 0xfd2fb528
		noFlags      = 0
		window1KiB   = 0
		partBytes    = 1 << 10
		raw, repeats = 0, 1 << 1
		last         = 1
	)
	stored := le.AppendUint32([]byte{0, 0, 1, 0}, uint32(len(block)))
	stored = append(le.AppendUint32(stored, magic), noFlags, window1KiB)
	add := func(flags, size int, content ...byte) {
		header := size<<3 | flags
		stored = append(stored, byte(header), byte(header>>8), byte(header>>16))
		stored = append(stored, content...)
	}
	for part := range slices.Chunk(block[:len(block)-slackBytes], partBytes) {
		add(raw, len(part), part...)
	}
	add(repeats|last, slackBytes, 0)
	return stored
}
