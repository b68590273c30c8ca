package model

import (
	"maps"
	"slices"
)

// EditionKey is the metadata key that has a version's edition (SPEC.md, section 10.13).
const EditionKey = "cistern.edition"

// Editions returns the version that each edition's name stands for: that of the served chain, or else the newest.
func (t *Table) Editions() map[string]*Version {
	named := map[string]*Version{}
	for _, v := range slices.Concat(t.Versions, t.servedChain()) {
		named[v.Metadata[EditionKey]] = v
	}
	maps.DeleteFunc(named, func(edition string, _ *Version) bool { return edition == "" })
	return named
}

// servedChain returns its versions oldest first.
func (t *Table) servedChain() (chain []*Version) {
	at := func(number int64) *Version { return t.Versions[number-1] }
	for number := int64(len(t.Versions)); number > 0; {
		chain = append(chain, at(number))
		reset := at(number).ResetVersion
		for reset > 0 && at(reset).Operation == "rollback" {
			reset = at(at(reset).Restored).ResetVersion
		}
		number = reset - 1
	}
	slices.Reverse(chain)
	return chain
}
