//go:build !(amd64 || arm64) || purego

package raw

// Prefetch does nothing here: it is only a hint.
func Prefetch([]byte, int, int) {}
