//go:build unix && (!linux || purego || portable)

package raw

import "syscall"

// ReadNow reads from a socket that does not block.
func ReadNow(fd uintptr, into []byte) (int, error) { return syscall.Read(int(fd), into) }

// WriteNow is ReadNow for a write.
func WriteNow(fd uintptr, bytes []byte) (int, error) { return syscall.Write(int(fd), bytes) }
