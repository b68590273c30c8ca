package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/writer"
)

func TestGet(t *testing.T) {
	dir := tripsTable(t)
	assert.JSONEq(t, `{"bus":7,"at":"2026-01-26T10:00:00","n":4,"stop name":"Quay, north","speed":31.5}`,
		succeed(t, "get", dir, "7", "2026-01-26 10:00"))
	assert.Equal(t, "speed,n\n,1\n", succeed(t, "get", dir, "--format=csv", "--columns=SPEED,n", "--", "-2", "2026-01-26T09:00:00"))

	absent := cistern(t, "get", dir, "8", "2026-01-26", "--format", "csv")
	absent.fails(t, exitNegative, "key not found: bus=8, at=2026-01-26T00:00:00")
	assert.Empty(t, absent.stdout)

	keys := "\ufeff[9, \"2026-01-26 08:30\"]\r\n\r\n[1,\"2026-01-01\"]\r\n[\"7\",\"2026-01-26T08:00:00\"]\r\n[9,\"2026-01-26 08:30\"]"
	some := cisternWith(t, keys, "get", dir, "--keys", "-")
	some.fails(t, exitNegative, "1 of 4 keys not found", "bus=1")
	assert.Equal(t, []string{"5", "2", "5"}, field(t, some.stdout, "n"))

	out := filepath.Join(t.TempDir(), "some.csv")
	cistern(t, "get", dir, "--keys", writeFile(t, "keys", keys), "--columns", "n", "--output", out).fails(t, exitNegative)
	assert.Equal(t, "n\n5\n2\n5\n", readFile(t, out))

	for line, complaint := range map[string]string{
		`7`: "not a JSON array", `null`: "not a JSON array", `[7]`: "1 value given, but the key is (bus, at)",
		`[null,"2026-01-01"]`: "never null", `[1.5,"2026-01-01"]`: `key column "bus"`, strings.Repeat("7", 1<<17): "too long",
	} {
		cisternWith(t, "\n"+line, "get", dir, "--keys", "-").fails(t, exitUsage, "standard input line 2", complaint)
	}
}

func TestScanChoosesRows(t *testing.T) {
	dir := tripsTable(t)
	setTokens(t, "", "")
	s := startServing(t, "serve", "trips="+dir)
	awaitReady(t, http.DefaultClient, s.url)
	both := writeFile(t, "prefixes", "[9]\n[7]\n")
	for _, c := range []struct {
		want string
		args []string
	}{
		{"12345", nil},
		{"234", []string{"7"}},
		{"", []string{"8"}},
		{"3", []string{"7", "2026-01-26 09:00"}},
		{"3", []string{"7", "--start", "2026-01-26 09:00", "--end", "2026-01-26 10:00"}},
		{"1234", []string{"--start", "-2", "--end", "9"}},
		{"12", []string{"--limit", "2"}},
		{"", []string{"--limit", "0"}},
		{"34", []string{"--where", "speed>=31.5"}},
		{"4", []string{"--where", "speed > 12", "--where", "speed<48"}},
		{"345", []string{"--where", "speed!=0"}},
		{"25", []string{"--where", "speed<=12"}},
		{"12", []string{"--where", "stop name=Depot"}},
		{"34", []string{"--where", `stop name in "Quay, north", O'Neil Road`}},
		{"15", []string{"--where", "bus IN (-2, 9)"}},
		{"1", []string{"--where", "speed is null"}},
		{"1234", []string{"--where", "stop name is not null"}},
		{"52341", []string{"--prefixes", writeFile(t, "prefixes", "[9]\n[7]\n[8]\n[-2,\"2026-01-26 09:00\"]\n")}},
		{"52", []string{"--prefixes", writeFile(t, "prefixes", "[9]\n[7]\n"), "--end", "2026-01-26 09:00"}},
		{"", []string{"--prefixes", writeFile(t, "prefixes", "")}},
		{"54321", []string{"--reverse"}},
		{"2345", []string{"--after", "-2"}},
		{"1234", []string{"--through", "7"}},
		{"3", []string{"7", "--after", "2026-01-26 08:00", "--through", "2026-01-26 09:00"}},
		{"3", []string{"7", "--through", "2026-01-26 09:30", "--reverse", "--limit", "1"}},
		{"345", []string{"--after", "7", "--after", "2026-01-26 08:00"}},
		{"321", []string{"--end", "7", "--end", "2026-01-26 10:00", "--reverse"}},
		{"12", []string{"--limit-each", "2"}},
		{"543", []string{"--prefixes", both, "--reverse", "--limit-each", "2"}},
		{"52", []string{"--prefixes", both, "--limit-each", "2", "--limit", "2"}},
		{"3", []string{"--prefixes", both, "--limit-each", "1", "--where", "speed>12"}},
	} {
		for _, table := range []string{dir, s.url + "/tables/trips"} {
			got := succeed(t, append([]string{"scan", table, "--columns", "n"}, c.args...)...)
			assert.Equal(t, c.want, strings.Join(field(t, got, "n"), ""), "%s %q", table, c.args)
		}
	}
}

func TestPagesOfACompositeKeyMakeTheWhole(t *testing.T) {
	dir := tripsTable(t)
	for want, flags := range map[string][]string{"12345": {"--after"}, "54321": {"--end", "--reverse"}} {
		var got, past []string
		for {
			page := succeed(t, slices.Concat([]string{"scan", dir, "--limit", "2"}, flags[1:], past)...)
			if page == "" {
				break
			}
			got = append(got, field(t, page, "n")...)
			last := strings.Count(page, "\n") - 1
			past = []string{flags[0], field(t, page, "bus")[last], flags[0], field(t, page, "at")[last]}
		}
		assert.Equal(t, want, strings.Join(got, ""))
	}
}

func TestALimitBoundsWhatIsFetched(t *testing.T) {
	s := useBucket(t, testenv.S3(t))
	url, _ := s.build(t, "t", 20_000, strings.Repeat("x", 500))
	requests := func(args ...string) int64 {
		return s.distinctDataRequests(func() { succeed(t, args...) })
	}
	oneKey := requests("get", url, "7")
	assert.LessOrEqual(t, requests("scan", url, "--limit", "3"), oneKey+1)
	assert.LessOrEqual(t, requests("scan", url, "--limit-each", "3", "--reverse"), oneKey+1)
	assert.Greater(t, requests("scan", url), oneKey+1)
}

func TestBoundsThatClashAreRefused(t *testing.T) {
	dir := tripsTable(t)
	for _, verb := range []string{"scan", "delete", "warm"} {
		cistern(t, verb, dir, "--start", "1", "--after", "1").fails(t, exitUsage, "--after", "--start bounds the same end")
		cistern(t, verb, dir, "--through", "1", "--end", "1").fails(t, exitUsage, "--end", "--through bounds the same end")
	}
	for _, verb := range []string{"scan", "warm"} { // a delete takes no bound twice
		cistern(t, verb, dir, "7", "--after", "2026-01-01", "--after", "2").fails(t, exitUsage, "--after is given 2 times", "only (at)")
		cistern(t, verb, dir, "--through", "7", "--through", "x").fails(t, exitUsage, `--through bounds key column "at"`)
	}
	cistern(t, "scan", dir, "--limit-each", "0").fails(t, exitUsage, "--limit-each is 0")
	cistern(t, "delete", dir, "--after", "").fails(t, exitUsage, "--after is empty")
}

func TestManyKeysAreAnsweredInOrder(t *testing.T) {
	shuffled, _ := numberedRows(1000, "row")
	dir := buildTable(t, writeFile(t, "rows.csv", shuffled), "--key", "payload")
	var keys, want strings.Builder
	for i := range 2*keysPerBatch + 10 {
		id := i * 3 % 1001
		fmt.Fprintf(&keys, " [ \"row%d\" ]\n", id)
		if id < 1000 {
			fmt.Fprintf(&want, "{\"id\":%d}\n", id)
		}
	}
	got := cisternWith(t, keys.String(), "get", dir, "--keys", "-", "--columns", "id")
	got.fails(t, exitNegative, "payload=row1000")
	assert.Equal(t, want.String(), got.stdout)
}

func TestABadLineOfKeysIsNamed(t *testing.T) {
	dir := tripsTable(t)
	for line, complaint := range map[string]string{
		`7`: "not a JSON array", `null`: "not a JSON array", `[7,`: "not a JSON array", `["x",`: "not a JSON array",
		`[7,"2026-01-26"] 1`: "not a JSON array", `["x"]`: "1 value given", `[7,8,[9]]`: "3 values given",
		`[7,"x"]`: `key column "at"`, `[null,"x"]`: `key column "bus": a key is never null`, `[[7],"x"]`: `key column "bus"`,
	} {
		cisternWith(t, "\n"+line, "get", dir, "--keys", "-").fails(t, exitUsage, "standard input line 2", complaint)
	}
}

func TestUsageErrors(t *testing.T) {
	dir, file := tripsTable(t), writeFile(t, "a.csv", "id\n1\n")
	t.Chdir(t.TempDir())
	for complaint, args := range map[string][]string{
		"Did you mean scan?":           {"scna"},
		`unknown command "csh"`:        {"completion", "csh"},
		"too few arguments":            {"get"},
		`unexpected argument "x"`:      {"info", dir, "x"},
		"then --, then":                {"get", dir, "-2", "x"},
		"0 values given":               {"get", dir},
		"--keys FILE takes many":       {"get", dir, "1", "2026-01-01", "3"},
		"drop one":                     {"get", dir, "1", "--keys", file},
		"absent.keys":                  {"explain", dir, "--keys", "absent.keys"},
		"no table in nowhere":          {"scan", "nowhere"},
		"no table in elsewhere":        {"versions", "elsewhere", "--staged"},
		"no table in void":             {"verify", "void"},
		"is a file":                    {"info", file},
		"starts with gs://":            {"build", file, "--to", "gs://b/t", "--key", "id"},
		"gs://b/a.csv is a URL":        {"build", "gs://b/a.csv", "--to", "t", "--key", "id"},
		"name is empty":                {"build", file, "--to", "", "--key", "id"},
		"no such version":              {"info", dir, "--version", "2"},
		"not a number":                 {"info", dir, "--version", "latest"},
		"--version is empty":           {"info", dir, "--version", ""},
		"is the whole key":             {"scan", dir, "7", "2026-01-26", "--start", "1"},
		`--end bounds key column "at"`: {"scan", dir, "7", "--end", "soon"},
		`no column "colour"`:           {"scan", dir, "--where", "colour=red"},
		"named twice":                  {"scan", dir, "--columns", "n,N"},
		"must be one of table":         {"scan", dir, "--format", "xml"},
		"pass --format":                {"scan", dir, "--output", "rows.xlsx"},
		"cannot create":                {"scan", dir, "--output", "absent/rows.csv"},
		"--geometry must name":         {"scan", dir, "--output", "rows.geojson"},
		"not WKT in a string":          {"scan", dir, "--geometry", "n"},
		"is for --format geojson":      {"scan", dir, "--geometry", "n", "--format", "csv"},
		`"--limit"`:                    {"scan", dir, "--limit", "-1"},
		"give --key to make one":       {"build", file, "--to", "t"},
		"write a size":                 {"build", file, "--to", "t", "--key", "id", "--memory", "lots"},
		"below the least":              {"build", file, "--to", "t", "--key", "id", "--memory", "256"},
		"range, hash, rdd-hash":        {"build", file, "--to", "t", "--key", "id", "--partitioner", "modulo"},
		"write COL=TYPE":               {"build", file, "--to", "t", "--key", "id", "--type", "id"},
		"write K=V":                    {"build", file, "--to", "t", "--key", "id", "--meta", "x"},
		"given twice":                  {"build", file, "--to", "t", "--key", "id", "--meta", "x=1", "--meta", "x=2"},
		"--temp-dir":                   {"build", file, "--to", "t", "--key", "id", "--temp-dir", "absent"},
		"absent.csv":                   {"build", "absent.csv", "--to", "t", "--key", "id"},
		"--grid":                       {"demo", "--grid", "1"},
	} {
		t.Run(complaint, func(t *testing.T) {
			r := cistern(t, args...)
			r.fails(t, exitUsage, complaint)
			assert.Empty(t, r.stdout)
			requireEmptyDir(t, ".")
		})
	}
}

func TestUnknownOutcomeHasItsOwnExitCode(t *testing.T) {
	assert.Equal(t, exitUnknown, exitCode(aboutTable("t", fmt.Errorf("%w: %w", writer.ErrCommitUnknown, os.ErrPermission))))
}

func TestExplain(t *testing.T) {
	dir := tripsTable(t)
	keys := "[7,\"2026-01-26 08:00\"]\n[100,\"2026-01-26\"]\n[8,\"2026-01-26\"]\n"
	lines := cisternWith(t, keys, "explain", dir, "--keys", "-", "--json").ok(t)
	assert.Equal(t, []string{"true", "false", "false"}, field(t, lines, "found"))
	assert.Equal(t, []string{"maybe", "unused", "absent"}, field(t, lines, "filter"))
	assert.Equal(t, []string{"3", "0", "0"}, field(t, lines, "requests"))
	assert.Equal(t, []string{"0", "0", "0"}, field(t, lines, "partition"))
	assert.Equal(t, "[7 2026-01-26T08:00:00]", field(t, lines, "key")[0])
	assert.Regexp(t, `\nbus=7, at=2026-01-26T08:00:00 +true +false +1 +0 +maybe +mmap +3 +0 .*\.cst\n$`, succeed(t, "explain", dir, "7", "2026-01-26 08:00"))
}

func TestDamageIsReportedAndNeverRead(t *testing.T) {
	dir := tripsTable(t)
	for path, content := range tree(t, dir) {
		if content == "" {
			continue
		}
		flipped := []byte(content)
		flipped[len(flipped)/8] ^= 0x10
		for _, damaged := range [][]byte{flipped, []byte(content[:len(content)/2])} {
			require.NoError(t, os.WriteFile(path, damaged, 0o600))
			verified := cistern(t, "verify", dir, "--json")
			verified.fails(t, exitNegative, "verification failed", "damaged")
			assert.Equal(t, []string{"false"}, field(t, verified.stdout, "ok"))
			for _, args := range [][]string{{"scan", dir}, {"get", dir, "7", "2026-01-26 08:00"}} {
				r := cistern(t, args...)
				r.fails(t, exitStore, "damaged")
				assert.Empty(t, r.stdout)
			}
		}
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	assert.Equal(t, []string{"true"}, field(t, succeed(t, "verify", dir, "--json"), "ok"))
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, os.ErrPermission }

func TestFailedWriteToStdoutIsAnError(t *testing.T) {
	dir := tripsTable(t)
	for _, args := range [][]string{
		{"scan", dir},
		{"scan", dir, "--format", "parquet"},
		{"scan", dir, "--format", "arrow"},
		{"info", dir},
		{"versions", dir, "--json"},
		{"verify", dir},
		{"hold", dir},
		{"release", dir, "--json"},
		{"gc", dir},
		{"diff", dir, "1", "1"},
		{"--help"},
		{"build", writeFile(t, "trips.csv", tripsCSV), "--to", dir, "--key", "bus,at"},
	} {
		var stderr bytes.Buffer
		code := run(t.Context(), args, newConsole(nil, fullDisk{}, &stderr))
		result{code: code, stderr: stderr.String()}.fails(t, exitStore, "permission denied")
	}
}

func TestControlCharactersAreEscaped(t *testing.T) {
	const escape = "\x1b[2J"
	input := writeFile(t, "odd.csv", "id,a"+escape+"\nk"+escape+",v"+escape+"\n")
	dir := filepath.Join(t.TempDir(), "t")
	for _, args := range [][]string{
		{"build", input, "--to", dir, "--key", "id", "--meta", "m=" + escape},
		{"info", dir},
		{"versions", dir},
		{"scan", dir, "--format", "table"},
		{"explain", dir, escape},
		{"get", dir, escape},
		{"info", escape},
	} {
		r := cistern(t, args...)
		assert.NotContains(t, r.stdout+r.stderr, "\x1b", "%q", args)
		assert.Contains(t, r.stdout+r.stderr, `\u001b[2J`, "%q", args)
	}
}

func TestVersionAloneIsTheReleaseAndAfterAVerbTheTables(t *testing.T) {
	assert.Regexp(t, `^cistern version \S+\n$`, succeed(t, "--version"))
	cistern(t, "info", tripsTable(t), "--version").fails(t, exitUsage, "--version")
}

func TestCompletion(t *testing.T) {
	dir := tripsTable(t)
	staged := field(t, succeed(t, "build", writeFile(t, "t.csv", tripsCSV), "--to", dir, "--key", "n", "--no-publish", "--json"), "write_id")[0]
	suggest := func(args ...string) (words []string) {
		for line := range strings.Lines(succeed(t, append([]string{"__completeNoDesc"}, args...)...)) {
			if !strings.HasPrefix(line, ":") {
				words = append(words, strings.TrimSpace(line))
			}
		}
		return words
	}
	assert.Equal(t, []string{"table", "jsonl", "csv", "parquet", "arrow", "geojson"}, suggest("get", dir, "--format", ""))
	assert.Equal(t, []string{"range", "hash", "rdd-hash"}, suggest("build", "--partitioner", ""))
	assert.Equal(t, []string{"n,at,bus", "n,at,stop name", "n,at,speed"}, suggest("scan", dir, "--columns", "n,at,"))
	assert.Equal(t, []string{"n,bus", "n,at", "n,stop name", "n,speed"}, suggest("build", writeFile(t, "t.csv", tripsCSV), "--columns", "n,"))
	assert.Empty(t, suggest("build", "-", "--columns", ""))
	assert.Contains(t, suggest("scan", dir, "--where", "sp"), "speed")
	assert.Contains(t, suggest("build", "--type", "id="), "id=int32")
	assert.Equal(t, []string{"1", staged}, suggest("info", dir, "--version", ""))
	assert.Equal(t, []string{staged}, suggest("publish", dir, ""))
	assert.Empty(t, suggest("scan", "nowhere", "--columns", ""))
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		assert.Contains(t, succeed(t, "completion", shell), "__complete")
	}
}

func TestDemoCleansUp(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("TMP", temp)
	assert.Regexp(t, `(?s)3,480 roads.*build.*get.*batch get.*prefix scan.*miss.*rebuild.*swap.* [1-9][\d,]* of version 1, [1-9][\d,]* of version 2, 0 errors, 0 mixed versions.*Every answer was right`, succeed(t, "demo", "--grid", "30"))
	requireEmptyDir(t, temp)
}
