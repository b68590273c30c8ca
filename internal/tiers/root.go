package tiers

import "context"

// LoadRoot returns the root, and first maps the file or fetches the root if need be.
func (f *File) LoadRoot(ctx context.Context, reads *Reads) (*Piece, error) {
	if root := f.LoadedRoot.Load(); root != nil {
		return root, nil
	}
	mapped, err := f.mapping()
	if err != nil {
		return nil, err
	}
	return Place{File: f}.loadNode(ctx, mapped, reads)
}
