//go:build !windows

package main

import "syscall"

const errClosedPipe = syscall.EPIPE
