//go:build race || purego || portable

package reader_test

// The race detector makes sync.Pool drop items, and purego reaches fields through reflection.
const allocationsAreExact = false
