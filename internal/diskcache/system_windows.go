package diskcache

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// tryLock sets the lock on one byte, and reports false if another process is in the way.
func tryLock(file *os.File, at int64, mode lockMode) (bool, error) {
	handle := windows.Handle(file.Fd())
	where := &windows.Overlapped{Offset: uint32(at), OffsetHigh: uint32(at >> 32)}
	var err error
	switch mode {
	case unlocked:
		err = windows.UnlockFileEx(handle, 0, 1, 0, where)
	case shared:
		err = windows.LockFileEx(handle, windows.LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, where)
	case exclusive:
		err = windows.LockFileEx(handle, windows.LOCKFILE_FAIL_IMMEDIATELY|windows.LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, where)
	}
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("lock", err)
}

func isDiskFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}
