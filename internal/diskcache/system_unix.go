//go:build unix

package diskcache

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// tryLock sets the lock on one byte, and reports false if another process is in the way.
func tryLock(file *os.File, at int64, mode lockMode) (bool, error) {
	kinds := [...]int16{unlocked: unix.F_UNLCK, shared: unix.F_RDLCK, exclusive: unix.F_WRLCK}
	err := unix.FcntlFlock(file.Fd(), setLock, &unix.Flock_t{Type: kinds[mode], Start: at, Len: 1})
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("lock", err)
}

func isDiskFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
