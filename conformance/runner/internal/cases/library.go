// Package cases has what the runner tries: histories to write, Spark's vectors, golden and crafted tables, and damage.
// Everything in it is the same on every run.
package cases

import (
	"sync"

	"github.com/cistern/cistern/conformance/runner/internal/model"
)

// Library has the tables to read, and the histories to write. Its callers share it, and must not change it.
type Library struct {
	Golden, Vectors, Crafted []Recorded
	Histories, Placements    []model.History
}

// Load makes the library, once.
var Load = sync.OnceValues(func() (l Library, err error) {
	if l.Golden, err = Golden(); err != nil {
		return l, err
	}
	l.Histories = Histories()
	if l.Vectors, l.Placements, err = Vectors(); err != nil {
		return l, err
	}
	l.Crafted, err = Crafted(l.Vectors)
	return l, err
})
