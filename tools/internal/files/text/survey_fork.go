package text

import (
	"maps"
	"slices"
)

// Fork makes fork a copy of the survey in which to observe later values, on another goroutine and before it is known
// what comes between. The places that it is given need not be right. It uses the memory of an earlier fork again.
func (s *Survey) Fork(fork *Survey) {
	budget := *s.budget
	s.forkWith(fork, &budget)
}

func (s *Survey) forkWith(fork *Survey, budget *int) {
	fork.facts = s.facts
	fork.counts = counts{}
	fork.given = s.given
	fork.isFork = true
	fork.SkipsNested = s.SkipsNested
	fork.budget = budget
	fork.known = s.known
	fork.knownFrom = s.knownFrom
	if s.element == nil {
		fork.element = nil
	} else {
		if fork.element == nil {
			fork.element = new(Survey)
		}
		s.element.forkWith(fork.element, budget)
	}
	if !slices.Equal(fork.names, s.names) {
		fork.names = slices.Clone(s.names)
		fork.positions = maps.Clone(s.positions)
	}
	for len(fork.fields) < len(s.fields) {
		fork.fields = append(fork.fields, new(Survey))
	}
	fork.fields = fork.fields[:len(s.fields)]
	for i, field := range s.fields {
		field.forkWith(fork.fields[i], budget)
	}
}

// Merge counts a fork's values as the next ones, if that is all that observing them would do. That is usual, since a
// survey soon runs out of things to learn. Otherwise it returns false, and they must be observed again.
func (s *Survey) Merge(fork *Survey) bool {
	if !s.onlyCounts(fork) {
		return false
	}
	s.addCounts(fork)
	return true
}

func (s *Survey) onlyCounts(fork *Survey) bool {
	if s.facts != fork.facts || s.mayDropReading(&fork.counts) || !slices.Equal(s.names, fork.names) {
		return false
	}
	if (s.element == nil) != (fork.element == nil) || s.element != nil && !s.element.onlyCounts(fork.element) {
		return false
	}
	return slices.EqualFunc(s.fields, fork.fields, (*Survey).onlyCounts)
}

// mayDropReading reports whether some order of the added values would leave a reading fitting too few at a review.
func (s *Survey) mayDropReading(added *counts) bool {
	nextReview := (s.values/reviewEvery + 1) * reviewEvery
	values := s.values + added.values
	if values < nextReview {
		return false
	}
	for r := range readingCount {
		if misses := values - s.hits[r] - added.hits[r]; s.tried.has(r) && 2*misses > nextReview {
			return true
		}
	}
	return false
}

func (s *Survey) addCounts(fork *Survey) {
	s.values += fork.values
	for r, hits := range fork.hits {
		s.hits[r] += hits
	}
	for i, addresses := range fork.addresses {
		s.addresses[i] += addresses
	}
	if s.element != nil {
		s.element.addCounts(fork.element)
	}
	for i, field := range s.fields {
		field.addCounts(fork.fields[i])
	}
}
