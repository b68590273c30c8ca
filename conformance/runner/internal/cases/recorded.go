package cases

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"

	"github.com/cistern/cistern/conformance"
	"github.com/cistern/cistern/conformance/runner/internal/model"
	"github.com/cistern/cistern/conformance/runner/internal/objects"
)

// StepsFile is beside a golden table's objects. It has the requests that made the table, one a line.
const StepsFile = "steps.jsonl"

// Recorded is a table that exists already, and the history that it is the result of.
type Recorded struct {
	model.History
	Objects objects.Set
}

// Golden returns the tables that Spark wrote, and as go-NAME those that the Go writer did.
func Golden() (tables []Recorded, err error) {
	files, err := fs.Glob(conformance.Data, "golden/*/"+StepsFile)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		table := Recorded{History: model.History{Name: path.Base(path.Dir(file))}}
		if table.Steps, err = readLines[model.Step](file); err != nil {
			return nil, err
		}
		dir, err := fs.Sub(conformance.Data, path.Dir(file))
		if err != nil {
			return nil, err
		}
		if table.Objects, err = objects.Read(dir); err != nil {
			return nil, err
		}
		delete(table.Objects, StepsFile)
		tables = append(tables, table)
	}
	return tables, nil
}

func readLines[T any](file string) (lines []T, err error) {
	data, err := conformance.Data.ReadFile(file)
	for line := range bytes.Lines(data) {
		var decoded T
		if err := json.Unmarshal(line, &decoded); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, len(lines)+1, err)
		}
		lines = append(lines, decoded)
	}
	return lines, err
}
