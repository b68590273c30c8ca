//go:build !linux

package iox

import "os"

// StartWriteback does nothing: only Linux has a call for it.
func StartWriteback(*os.File, int64, int64) {}
