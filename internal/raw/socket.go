//go:build linux && !purego && !portable

package raw

import (
	"syscall"
	"unsafe"
)

// ReadNow reads from a socket that does not block. The scheduler is not told: it would wake its monitor thread and hand
// the processor over, which costs a large share of a small request's time.
func ReadNow(fd uintptr, into []byte) (int, error) { return transfer(syscall.SYS_READ, fd, into) }

// WriteNow is ReadNow for a write.
func WriteNow(fd uintptr, bytes []byte) (int, error) { return transfer(syscall.SYS_WRITE, fd, bytes) }

func transfer(call, fd uintptr, bytes []byte) (int, error) {
	count, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(bytes))), uintptr(len(bytes)))
	if errno != 0 {
		return -1, errno
	}
	return int(count), nil
}
