package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
)

var errUnavailable = errors.New("not available")

// bench is one run's settings, and the data that is loaded now.
type bench struct {
	ctx      context.Context
	log      io.Writer
	dir      string
	scale    float64
	rounds   int
	profile  string
	program  string // the command line to run, if not this tree's
	baseline string // another build of it to race, or ""

	loadedName string
	loaded     io.Closer
}

// scaled sizes a count for this run.
func (b *bench) scaled(n int) int { return max(200, int(float64(n)*b.scale)) }

// load returns the named data, making it unless the last case used it too. Only one set is in memory at a time.
func load[D io.Closer](b *bench, name string, create func() (D, error)) (data D, err error) {
	if b.loadedName == name {
		return b.loaded.(D), nil
	}
	if err := b.unload(); err != nil {
		return data, err
	}
	fmt.Fprintln(b.log, "  loading", name)
	data, err = create()
	if err != nil {
		return data, err
	}
	b.loadedName = name
	b.loaded = data
	return data, nil
}

func (b *bench) unload() error {
	loaded := b.loaded
	b.loadedName = ""
	b.loaded = nil
	if loaded == nil {
		return nil
	}
	return loaded.Close()
}

func liveHeap() float64 {
	for range 3 { // a sync.Pool keeps its items through one collection
		runtime.GC()
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
