//go:build unix && !linux

package diskcache

import "golang.org/x/sys/unix"

const setLock = unix.F_SETLK
