package main

import (
	"errors"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/edsrzf/mmap-go"
)

// newFloor returns the least that a get could cost: one read at a random place in the table's own files,
// whose address depends on the read before it.
func newFloor(table string, ops int) (c contender, unmap func() error, err error) {
	paths, err := filepath.Glob(filepath.Join(table, "data", "*", "*.cst"))
	var files []mmap.MMap
	unmap = func() (err error) {
		for _, mapped := range files {
			err = errors.Join(err, mapped.Unmap())
		}
		return err
	}
	state := rand.Uint64()
	for i := 0; i < len(paths) && err == nil; i++ {
		var mapped mmap.MMap
		if mapped, err = mapFile(paths[i]); err == nil {
			files = append(files, mapped)
		}
		for at := 0; at < len(mapped); at += os.Getpagesize() {
			state += uint64(mapped[at])
		}
	}
	if err != nil {
		return c, nil, errors.Join(err, unmap())
	}
	return contender{name: "floor", unchecked: true, run: func() (uint64, error) {
		at := state
		for range ops {
			at = at*6364136223846793005 + 1442695040888963407
			file, rest := bits.Mul64(at, uint64(len(files)))
			offset, _ := bits.Mul64(rest, uint64(len(files[file])))
			at += uint64(files[file][offset])
		}
		state = at
		return at, nil
	}}, unmap, nil
}

func mapFile(path string) (mmap.MMap, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return mmap.Map(file, mmap.RDONLY, 0)
}
