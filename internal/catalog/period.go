package catalog

import (
	"maps"
	"slices"
)

// period is what one table of a group has offered to serve within the retention period.
type period struct {
	watermark int64
	versions  []Version // those that have been current, newest first
	// chains are the table's served chains as the period began, and after each rollback in it. A rebuild only adds to
	// a chain, so each that the table has had is one of these, with some of the period's versions in front.
	chains []editions
}

// editions is a served chain: SPEC.md, section 10.13.
type editions struct {
	names    []string // newest first
	versions map[string]int64
}

func (e editions) has(name string) bool { return e.versions[name] != 0 }

// periodFrom returns the period that began when the watermark's version was current.
func (s *survey) periodFrom(watermark int64) period {
	age := min(max(s.history[0].Version-watermark, 0), int64(len(s.history)-1))
	p := period{watermark: watermark, versions: s.history[:age+1]}
	for i, version := range p.versions {
		if version.Restored != 0 || i == len(p.versions)-1 {
			p.chains = append(p.chains, s.chainAt(version))
		}
	}
	return p
}

// chainAt returns what is retained of the served chain that the table had at a version. It reads nothing.
func (s *survey) chainAt(link Version) editions {
	chain := editions{versions: map[string]int64{}}
	for link.Manifest != nil {
		if name := link.Edition(); name != "" && !chain.has(name) {
			chain.names = append(chain.names, name)
			chain.versions[name] = link.Version
		}
		switch reset := s.at(link.ResetVersion); {
		case reset.Manifest == nil:
			return chain
		case reset.Restored != 0:
			link = s.at(reset.Restored) // it has the link's edition, so it adds nothing itself
		default:
			link = s.at(reset.Version - 1)
		}
	}
	return chain
}

// offered returns the editions that have been in the table's chain at any time in the period.
func (p period) offered() map[string]bool {
	names := map[string]bool{}
	for _, version := range p.versions {
		names[version.Edition()] = true
	}
	for _, chain := range p.chains {
		for _, name := range chain.names {
			names[name] = true
		}
	}
	return names
}

// mayHaveServed returns the editions that a group may have served within its tables' periods, whichever table a reader
// lists first. It does not ask in which order commits to different tables came, since only their clocks could say.
// An edition that was in every chain throughout was always there to serve, so nothing behind it was served.
func mayHaveServed(periods []period) map[string]bool {
	var chains []editions
	served := map[string]bool{}
	for _, p := range periods {
		chains = append(chains, p.chains...)
		for _, version := range p.versions {
			served[version.Edition()] = true
		}
	}
	for _, chain := range chains {
		for _, name := range chain.names {
			served[name] = true
			if !slices.ContainsFunc(chains, func(other editions) bool { return !other.has(name) }) {
				break
			}
		}
	}
	// Only an edition that every table has offered can have been served.
	for _, p := range periods {
		offered := p.offered()
		maps.DeleteFunc(served, func(name string, _ bool) bool { return !offered[name] })
	}
	return served
}

// firstWith returns the lowest version that is in the period, or that a chain has for one of some editions. Keeping
// all from there up also keeps the way to it.
func (p period) firstWith(names map[string]bool) int64 {
	first := p.versions[len(p.versions)-1].Version
	for _, chain := range p.chains {
		for name, version := range chain.versions {
			if names[name] {
				first = min(first, version)
			}
		}
	}
	return first
}
