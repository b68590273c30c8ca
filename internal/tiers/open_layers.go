package tiers

// HasOpen reports whether some version has open the layer whose range index is at a path.
func (s *Source) HasOpen(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ref := range s.layers {
		if ref.Path == path {
			return true
		}
	}
	return false
}
