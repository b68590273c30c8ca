package iox

import (
	"os"

	"golang.org/x/sys/unix"
)

// StartWriteback lets the disk work while the next piece is made, so that little is left for the final sync.
func StartWriteback(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE) // a hint; Sync reports failures
}
