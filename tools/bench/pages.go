package main

import (
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/edsrzf/mmap-go"

	"github.com/cistern/cistern/store"
)

// pages are files that are held in the page cache.
type pages []mmap.MMap

// holdInMemory puts the files of both mapped stores on equal terms. Each is written again as Cistern writes its
// own, which gives it huge pages, and is locked at once, since some hosts page out whatever seems idle.
func holdInMemory(b *bench, pattern string) (held pages, err error) {
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return nil, err
	}
	for i, path := range paths {
		mapped, err := rewriteAndMap(b, path)
		if err != nil {
			return held, err
		}
		held = append(held, mapped)
		lockErr := mapped.Lock()
		if lockErr != nil && i == 0 {
			fmt.Fprintln(b.log, "  may not lock memory: the figures suffer if this host pages out idle data")
		}
	}
	return held, nil
}

func rewriteAndMap(b *bench, path string) (mmap.MMap, error) {
	old, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	dir, name := filepath.Split(path)
	if err := errors.Join(store.Dir(dir).Create(b.ctx, name+".new", old), old.Close(), os.Rename(path+".new", path)); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return mmap.Map(file, mmap.RDONLY, 0)
}

func (p *pages) release() (err error) {
	for _, mapped := range *p {
		err = errors.Join(err, mapped.Unmap())
	}
	*p = nil
	return err
}

// floor is the least that a get could cost: one read at a random place in the files, whose address depends on
// the read before it.
func (p pages) floor(ops int) contender {
	return contender{name: "floor", unchecked: true, run: func() (uint64, error) {
		at := rand.Uint64()
		for range ops {
			at = at*6364136223846793005 + 1442695040888963407
			file, rest := bits.Mul64(at, uint64(len(p)))
			offset, _ := bits.Mul64(rest, uint64(len(p[file])))
			at += uint64(p[file][offset])
		}
		return at, nil
	}}
}
