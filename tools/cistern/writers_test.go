package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
)

// writerCase is a file that a tool wrote, as testdata/writers/cases.py records it.
type writerCase struct {
	Path    string
	Refusal string
	Flags   []string
	Rows    []fields
}

// Every type that these tools write reads back as the tool itself reads it, or is refused by name.
func TestFilesOfOtherTools(t *testing.T) {
	if spark := os.Getenv("CISTERN_PYSPARK"); spark != "" {
		t.Setenv("PYTHONPATH", spark+string(os.PathListSeparator)+os.Getenv("PYTHONPATH"))
	}
	for _, tool := range []string{"pyspark", "pandas", "polars", "duckdb", "pyarrow"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			testenv.NeedPython(t, "pyarrow")
			testenv.NeedPython(t, tool)
			if tool == "pyspark" {
				testenv.Need(t, "java")
			}
			for _, c := range writeWith(t, tool) {
				t.Run(filepath.Base(c.Path), c.check)
			}
		})
	}
}

func writeWith(t *testing.T, tool string) (cases []writerCase) {
	script := exec.CommandContext(t.Context(), "python3", "-B", filepath.Join("testdata", "writers", "with_"+tool+".py"), t.TempDir())
	var stderr bytes.Buffer
	script.Stderr = &stderr
	lines, err := script.Output()
	require.NoError(t, err, stderr.String())
	decoder := json.NewDecoder(bytes.NewReader(lines))
	decoder.UseNumber()
	for decoder.More() {
		var c writerCase
		require.NoError(t, decoder.Decode(&c))
		cases = append(cases, c)
	}
	require.NotEmpty(t, cases)
	return cases
}

func (c writerCase) check(t *testing.T) {
	require.True(t, c.Refusal != "" || len(c.Rows) > 0, "the case expects nothing")
	if c.Refusal != "" {
		cistern(t, "build", c.Path, "--to", filepath.Join(t.TempDir(), "t"), "--key", "id").fails(t, exitUsage, `column "v`, c.Refusal)
	}
	if len(c.Rows) == 0 {
		return
	}
	got := decodeLines(t, succeed(t, "scan", buildTable(t, c.Path, append(c.Flags, "--key", "id")...)))
	require.Len(t, got, len(c.Rows))
	for i, want := range c.Rows {
		if !assert.Equal(t, withPlainNumbers(want), withPlainNumbers(got[i])) {
			return
		}
	}
}

// withPlainNumbers respells each float, which Python and Go print differently. An integer keeps all its digits.
func withPlainNumbers(value any) any {
	switch v := value.(type) {
	case fields:
		for name, part := range v {
			v[name] = withPlainNumbers(part)
		}
	case []any:
		for i, element := range v {
			v[i] = withPlainNumbers(element)
		}
	case json.Number:
		if float, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return json.Number(strconv.FormatFloat(float, 'f', -1, 64))
		}
	}
	return value
}
