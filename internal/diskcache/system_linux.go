package diskcache

import "golang.org/x/sys/unix"

// Unlike the usual kind, these locks last when some other part of the process opens the file and closes it.
const setLock = unix.F_OFD_SETLK
