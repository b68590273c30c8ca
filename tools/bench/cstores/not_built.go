//go:build !cstores

package cstores

// Built says whether the stores are linked in.
const Built = false

// CreateLMDB returns ErrNotBuilt.
func CreateLMDB(string, Pairs, bool) error { return ErrNotBuilt }

// OpenLMDB returns ErrNotBuilt.
func OpenLMDB(string) (Store, error) { return nil, ErrNotBuilt }

// CreateCDB returns ErrNotBuilt.
func CreateCDB(string, Pairs) error { return ErrNotBuilt }

// OpenCDB returns ErrNotBuilt.
func OpenCDB(string) (Store, error) { return nil, ErrNotBuilt }
