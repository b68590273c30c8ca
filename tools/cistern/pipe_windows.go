package main

import "golang.org/x/sys/windows"

const errClosedPipe = windows.ERROR_NO_DATA
