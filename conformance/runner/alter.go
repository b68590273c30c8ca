package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cistern/cistern/conformance/runner/internal/cases"
	"github.com/cistern/cistern/conformance/runner/internal/driver"
	"github.com/cistern/cistern/conformance/runner/internal/model"
)

// alter gives each alteration of a golden table to the readers, and those that must stop a commit to the writers too.
func (s *suite) alter(golden []cases.Recorded) error {
	at := slices.IndexFunc(golden, func(table cases.Recorded) bool { return table.Name == cases.Victim })
	if at < 0 {
		return errors.New("there is no golden table " + cases.Victim)
	}
	victim := golden[at]
	table := replay(victim.Steps)
	stagedID := victim.Steps[len(victim.Steps)-1].WriteID
	versions := map[string]*model.Version{"": table.Current(), "2": table.Versions[1], "staged": table.Staged[stagedID]}
	for _, a := range cases.Alterations() {
		lay := func(dir string) error {
			altered, err := a.Apply(victim.Objects, stagedID)
			if err != nil {
				return fmt.Errorf("golden table %s: %w", cases.Victim, err)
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
			s.read(t, r, model.ReaderNeeds(victim.Steps...))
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
