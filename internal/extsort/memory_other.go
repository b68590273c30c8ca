//go:build !unix

package extsort

func allocate(size int) ([]byte, error) { return make([]byte, size), nil }

func release([]byte) {}
