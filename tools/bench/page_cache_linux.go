package main

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func dropFromPageCache(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED), file.Close())
}
