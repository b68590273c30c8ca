//go:build !race && !purego

package reader_test

const allocationsAreExact = true
