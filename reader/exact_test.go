//go:build !race && !purego && !portable

package reader_test

const allocationsAreExact = true
