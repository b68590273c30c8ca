package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cistern/cistern/conformance/runner/internal/cases"
	"github.com/cistern/cistern/conformance/runner/internal/driver"
	"github.com/cistern/cistern/conformance/runner/internal/model"
)

// alter gives each alteration of a golden table to the readers, and those that must stop a commit to the writers too.
func (s *suite) alter(golden []cases.Recorded) error {
	byVictim := map[string][]cases.Alteration{}
	for _, a := range cases.Alterations() {
		byVictim[a.Victim()] = append(byVictim[a.Victim()], a)
	}
	for _, name := range slices.Sorted(maps.Keys(byVictim)) {
		at := slices.IndexFunc(golden, func(table cases.Recorded) bool { return table.Name == name })
		if at < 0 {
			return fmt.Errorf("there is no golden table %s", name)
		}
		if err := s.alterTable(golden[at], byVictim[name]); err != nil {
			return fmt.Errorf("golden table %s: %w", name, err)
		}
	}
	return nil
}

func (s *suite) alterTable(victim cases.Recorded, alterations []cases.Alteration) error {
	table := model.Replay(victim.Steps)
	stagedID := victim.Steps[len(victim.Steps)-1].WriteID
	versions := map[string]*model.Version{"": table.Current(), "2": table.Versions[1], "staged": table.Staged[stagedID]}
	needs := model.ReaderNeeds(victim.Steps...)
	if table.Staged[stagedID].Incremental { // without the feature, a reader has another error for each
		needs = append(needs, "incremental")
	}
	for _, a := range alterations {
		lay := func(dir string) error {
			altered, err := a.Apply(victim.Objects, stagedID)
			if err != nil {
				return err
			}
			return altered.Write(dir)
		}
		if t, chosen := s.choose("damaged", a.Name); chosen {
			if err := lay(t.dir); err != nil {
				return err
			}
			r := reading{version: a.Version, want: versions[a.Version], allowed: a.Error, mentions: a.Mentions, mustFail: a.Error != "" && !a.Optional}
			if a.Version == "staged" {
				r.version = stagedID
			}
			s.read(t, r, needs)
		}
		if err := s.commitOver(a.Name, lay, a.Commits(stagedID)); err != nil {
			return err
		}
	}
	return nil
}

func (s *suite) commitOver(name string, lay func(dir string) error, attempts []model.Step) error {
	for _, writer := range s.drivers {
		for _, step := range attempts {
			if t, chosen := s.choose(writer.Name, "refused/"+name+"/"+step.Op); chosen {
				if err := lay(t.dir); err != nil {
					return err
				}
				s.write(t, model.History{Steps: []model.Step{step}}, []*driver.Driver{writer})
			}
		}
	}
	return nil
}
