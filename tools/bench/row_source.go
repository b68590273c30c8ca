package main

import (
	"iter"
	"math/rand/v2"

	"github.com/cistern/cistern/writer"
)

// rowSource makes rows whose key is an int64, and can make any of them again, or with other values.
type rowSource[R any] struct {
	name   string
	rows   int    // at full scale
	key    string // the column
	newRow func(r *rand.Rand, id int64) R
	// thousandth are conditions that together keep that share of the rows. Each is both SQL and a --where.
	thousandth []string
}

// revision names the values of a row. They are the same whenever its id and number are.
type revision struct {
	id     int64
	number uint64
}

func (s *rowSource[R]) firstRevisions(b *bench) []revision {
	var revisions []revision
	for _, id := range intKeys(b.scaled(s.rows)) {
		revisions = append(revisions, revision{id: id})
	}
	return revisions
}

func (s *rowSource[R]) generate(revisions []revision) iter.Seq[R] {
	return func(yield func(R) bool) {
		seed := rand.NewPCG(0, 0)
		r := rand.New(seed)
		for _, rev := range revisions {
			seed.Seed(rev.number, uint64(rev.id))
			if !yield(s.newRow(r, rev.id)) {
				return
			}
		}
	}
}

func (s *rowSource[R]) dataset(revisions []revision) dataset[R] {
	return dataset[R]{rows: s.generate(revisions), options: writer.Options{Key: []string{s.key}}}
}
