package diskcache

// OpenApart opens a directory as another process would, with a cache and locks of its own.
func OpenApart(dir string, size int64, failed func(error)) *Handle {
	c := newCache(dir, size)
	h := &Handle{cache: c, failed: failed}
	c.handles = []*Handle{h}
	go c.run()
	return h
}
