package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/cistern/cistern/conformance/runner/internal/cases"
	"github.com/cistern/cistern/conformance/runner/internal/objects"
)

// record saves the tables that the driver writes, once they pass the checks that any writer's do.
func (s *suite) record(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	for _, h := range cases.Samples() {
		t, chosen := s.choose(s.drivers[0].Name, h.Name)
		if !chosen {
			continue
		}
		// A refused rebuild would stay in the table, staged, and in none of its steps.
		steps := s.write(t, h.Forced(), s.drivers)
		if steps == nil {
			continue
		}
		set, err := objects.Read(os.DirFS(t.dir))
		var lines bytes.Buffer
		for _, step := range steps {
			err = cmp.Or(err, json.NewEncoder(&lines).Encode(step))
		}
		delete(set, "current.lock")
		set[cases.StepsFile] = lines.Bytes()
		if err := cmp.Or(err, set.Write(filepath.Join(dir, h.Name))); err != nil {
			return err
		}
	}
	return nil
}
