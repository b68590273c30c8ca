package diskcache

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// scan brings the segments and the index into line with the directory.
func (c *cache) scan() error {
	found, err := c.list()
	if err != nil {
		return err
	}
	for id, s := range c.segments {
		if !s.continuesAs(found[id]) {
			c.forget(s)
		}
	}
	// In order, so that a piece's last copy is the one that counts.
	byNumber := func(a, b segmentID) int { return cmp.Compare(a.number, b.number) }
	for _, id := range slices.SortedFunc(maps.Keys(found), byNumber) {
		s := c.segments[id]
		if s == nil {
			s = c.addSegment(id)
		}
		s.identities = found[id]
		for file, info := range s.identities {
			if info != nil {
				s.lengths[file] = info.Size()
			}
		}
		if err := s.load(); err != nil && !errors.Is(err, fs.ErrNotExist) {
			c.report(err)
			s.layer.detach(s)
		}
	}
	return nil
}

func (c *cache) list() (map[segmentID][2]fs.FileInfo, error) {
	entries, err := os.ReadDir(c.dir)
	if err != nil {
		return nil, err
	}
	found := map[segmentID][2]fs.FileInfo{}
	for _, entry := range entries {
		id, file, ok := parseFileName(entry.Name())
		if !ok || !entry.Type().IsRegular() {
			continue
		}
		info, err := os.Lstat(c.pathOf(entry.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		files := found[id]
		files[file] = info
		found[id] = files
	}
	return found, nil
}

// continuesAs reports whether files are the segment's own, and have at most grown.
func (s *segment) continuesAs(files [2]fs.FileInfo) bool {
	for file, info := range files {
		known := s.identities[file]
		if (info == nil) != (known == nil) || info != nil && (!os.SameFile(info, known) || info.Size() < s.lengths[file]) {
			return false
		}
	}
	return files[dataFile] != nil || files[keysFile] != nil
}

// isWhole reports whether both files are there, and agree. Only then can more be appended.
func (s *segment) isWhole() bool {
	return s.identities[dataFile] != nil && s.identities[keysFile] != nil && s.loaded == s.lengths[keysFile]
}

func (s *segment) load() (err error) {
	if s.slot < 0 || s.loaded+recordBytes > s.lengths[keysFile] {
		return nil
	}
	s.loaded, err = s.eachRecord(s.loaded, func(r record) error {
		s.layer.add(s, r, 0)
		return nil
	})
	return err
}

func (c *cache) addSegment(id segmentID) *segment {
	c.mu.Lock()
	s := &segment{segmentID: id, layer: c.layer(id.layerID)}
	c.mu.Unlock()
	s.layer.attach(s)
	c.segments[id] = s
	c.lastNumber = max(c.lastNumber, id.number)
	return s
}

// forget lets go of a segment, and leaves its files.
func (c *cache) forget(s *segment) {
	s.layer.detach(s)
	s.close()
	delete(c.segments, s.segmentID)
}

// remove deletes a segment. If it cannot, the files still count towards the size.
func (c *cache) remove(s *segment) error {
	s.layer.detach(s)
	s.close() // Windows will not delete an open file
	if err := s.removeFiles(); err != nil {
		return err
	}
	c.forget(s)
	return nil
}

func (c *cache) tally() {
	var used int64
	c.mainBytes = 0
	for _, s := range c.segments {
		used += s.bytes()
		if s.queue == mainQueue && s.layer.inUse {
			c.mainBytes += s.bytes()
		}
	}
	c.used.Store(used)
}
