package main

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// At a tiny size the figures mean nothing, but every contender must still give the same answers.
func TestContendersAgree(t *testing.T) {
	t.Setenv("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC") // its JVMs do too little to repay the optimising compiler
	var stdout, stderr bytes.Buffer
	chart := filepath.Join(t.TempDir(), "chart.svg")
	err := run(t.Context(), []string{"--json", "--scale=0.002", "--rounds=2", "--dir", t.TempDir(), "--chart", chart}, &stdout, &stderr)
	require.NoError(t, err, stderr.String())

	compared := map[string]bool{}
	for line := range strings.Lines(stdout.String()) {
		var c comparison
		require.NoError(t, json.Unmarshal([]byte(line), &c))
		require.Positive(t, c.Ratio, line)
		compared[c.Case] = true
	}
	for _, c := range cases {
		if strings.Contains(stderr.String(), "skipped "+c.name+":") { // never under CI
			t.Logf("skipped %s", c.name)
			continue
		}
		require.True(t, compared[c.name], "no line for %s", c.name)
	}
	svg, err := os.ReadFile(chart)
	require.NoError(t, err)
	require.Contains(t, string(svg), ">get-int<")
}

func TestADifferentAnswerFailsTheRace(t *testing.T) {
	var drawn uint64
	b := &bench{ctx: t.Context(), log: io.Discard, rounds: 1}
	_, err := b.race(trial{ops: 1, draw: func(r *rand.Rand) { drawn = r.Uint64() }, contenders: []contender{
		{name: "cistern", run: func() (uint64, error) { return drawn, nil }},
		{name: "right", run: func() (uint64, error) { return drawn, nil }},
		{name: "wrong", run: func() (uint64, error) { return drawn + 1, nil }},
	}})
	require.ErrorContains(t, err, "cistern and wrong disagree")
}

func TestAFailedCaseFailsTheRunButNotTheNextCase(t *testing.T) {
	b := &bench{ctx: t.Context(), log: io.Discard}
	results, err := b.runCases([]benchCase{
		{"broken", func(*bench) (result, error) { return result{}, io.ErrUnexpectedEOF }},
		{"sound", func(*bench) (result, error) { return result{}, nil }},
	}, true)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	require.Equal(t, []result{{name: "sound"}}, results)
}

func TestUnknownCase(t *testing.T) {
	require.ErrorContains(t, run(t.Context(), []string{"get-ints"}, io.Discard, io.Discard), `no case "get-ints"`)
}
