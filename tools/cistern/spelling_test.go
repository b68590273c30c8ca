package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKeysAreSpelledAsInInput(t *testing.T) {
	t.Parallel()
	spelling := []string{"--decimal-mark", ",", "--date-order", "dmy"}
	with := func(args ...string) []string { return append(args, spelling...) }
	dir := buildTable(t, writeFile(t, "t.csv", "id;day\n1;01/02/24\n1.000;01/02/24\n"), with("--key", "id,day")...)
	const want = `{"id":1000,"day":"2024-02-01"}`
	assert.JSONEq(t, want, succeed(t, with("get", dir, "1.000", "01/02/24")...))
	assert.JSONEq(t, want, cisternWith(t, `["1.000","01/02/24"]`, with("get", dir, "--keys", "-")...).ok(t))
	assert.JSONEq(t, want, succeed(t, with("scan", dir, "--start", "1.000", "--where", "day=01/02/24")...))
	assert.Contains(t, succeed(t, with("explain", dir, "1.000", "01/02/24", "--json")...), `"found":true`)

	cistern(t, "get", dir, "1.000", "2024-02-01").fails(t, exitUsage, "--decimal-mark")
	cistern(t, "get", dir, "1", "01/02/24").fails(t, exitUsage, "--date-order")
	cistern(t, "get", dir, "1", "01/02/24", "--date-order", "x").fails(t, exitUsage, "must be one of")
}
