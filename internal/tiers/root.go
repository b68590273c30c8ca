package tiers

import (
	"cmp"
	"context"
)

// LoadRoot returns the root. If need be it first maps the file, parses the range index's copy, or fetches the root.
func (f *File) LoadRoot(ctx context.Context, reads *Reads) (*Piece, error) {
	if root := f.LoadedRoot.Load(); root != nil {
		return root, nil
	}
	mapped, err := f.mapping()
	if err != nil {
		return nil, err
	}
	if mapped == nil {
		if data := f.CheckedRootCopy(); data != nil {
			return f.loadRootCopy(data, reads)
		}
	}
	return Place{File: f}.loadNode(ctx, mapped, reads)
}

// loadRootCopy parses a root that needs no request, and caches it on the same terms as one that was fetched.
func (f *File) loadRootCopy(data []byte, reads *Reads) (*Piece, error) {
	root, err := Place{File: f}.parse(data, nil)
	if err != nil {
		return nil, err
	}
	if reads.Access == Scattered && reads.Quota.Take(root.Size) {
		f.Layer.Source.Cache.add(root)
	}
	// Another reader's may have got there first, and only the leaves of the cached one can be cached.
	return cmp.Or(f.LoadedRoot.Load(), root), nil
}
