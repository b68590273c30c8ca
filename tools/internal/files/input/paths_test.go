package input_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/tools/internal/files/input"
)

const oneRow = "id\n1\n"

func TestNoPathInAnotherFormatsTableIsRead(t *testing.T) {
	for marker, name := range map[string]string{
		"_delta_log/00000000000000000000.json":  "a Delta table",
		".hoodie/hoodie.properties":             "a Hudi table",
		"metadata/v3.metadata.json":             "an Iceberg table",
		"metadata/00001-4074c.gz.metadata.json": "an Iceberg table",
	} {
		t.Run(marker, func(t *testing.T) {
			inTempDir(t, "lake/t/"+marker, "{}", "lake/t/data/day=1/a.csv", oneRow, "lake/beside.csv", oneRow, "links/b.csv", oneRow)
			require.NoError(t, os.Symlink("../lake/t/data/day=1/a.csv", "links/a.csv"))
			require.NoError(t, os.Symlink("lake/t/data", "linked"))
			for _, path := range []string{"lake", "lake/t", "lake/t/data/day=1", "lake/t/data/day=1/a.csv", "links", "linked"} {
				requireRefused(t, name, input.Options{}, path)
			}
			assert.Len(t, mustLoad(t, input.Options{}, "lake/beside.csv").rows, 1)
			linked, err := filepath.Abs("linked")
			require.NoError(t, err)
			t.Chdir("lake/t/data")
			requireRefused(t, name, input.Options{}, ".")
			t.Chdir(linked) // $PWD keeps the link, but .. does not go back through it
			assert.Len(t, mustLoad(t, input.Options{}, "../../beside.csv").rows, 1)
			requireRefused(t, name, input.Options{}, "../data/day=1/a.csv")
		})
	}
	inTempDir(t, "site/metadata/2024-01-31.metadata.json", "{}", "site/a.csv", oneRow)
	assert.Len(t, mustLoad(t, input.Options{}, "site/a.csv").rows, 1)
}

func sinkBatch(names ...string) string {
	lines := []string{"v1"}
	for _, name := range names {
		lines = append(lines, `{"path":"s3a://elsewhere/sink/`+name+`","size":5,"isDir":false,"action":"add"}`)
	}
	return strings.Join(lines, "\n")
}

func TestAStreamsLogChoosesItsFiles(t *testing.T) {
	inTempDir(t,
		"sink/_spark_metadata/8", sinkBatch("d=1/expired.csv"), "sink/_spark_metadata/9.compact", sinkBatch("d=1/a.csv"),
		"sink/_spark_metadata/10", sinkBatch("d=2/b.csv"), "sink/_spark_metadata/11", sinkBatch(), "sink/_spark_metadata/.12.tmp", "v",
		"sink/d=1/a.csv", "id\n1\n", "sink/d=1/expired.csv", "id\n0\n", "sink/d=2/b.csv", "id\n2\n", "sink/d=2/part-3.csv", "id\n3\n")
	got := mustLoad(t, input.Options{}, "sink")
	assert.Equal(t, "id:int64 d:int64\n1 1\n2 2", got.String())
	assert.Contains(t, got.notes, "part-3.csv is left out")
	assert.Equal(t, "id:int64 d:int64\n2 2", mustLoad(t, input.Options{}, "sink/d=2").String())
	assert.Len(t, mustLoad(t, input.Options{}, "sink/d=2/b.csv").rows, 1)
	requireRefused(t, "never committed", input.Options{}, "sink/d=2/part-3.csv")

	require.NoError(t, os.Remove("sink/d=1/a.csv"))
	requireRefused(t, "sink lacks a.csv", input.Options{}, "sink")
	put(t, "sink/_spark_metadata/11", "v1\n{\"path\":")
	requireRefused(t, "11 is not a log", input.Options{}, "sink")
	require.NoError(t, os.Remove("sink/_spark_metadata/10"))
	requireRefused(t, "lacks batch 10", input.Options{}, "sink")
}

func FuzzSinkLog(f *testing.F) {
	f.Add(sinkBatch("a.csv"))
	dir := f.TempDir()
	put(f, filepath.Join(dir, "a.csv"), oneRow)
	f.Fuzz(func(t *testing.T, log string) {
		put(t, filepath.Join(dir, "_spark_metadata", "0"), log)
		if _, err := load(t.Context(), input.Options{}, dir); err != nil {
			require.ErrorIs(t, err, errs.ErrInvalid)
		}
	})
}

func TestDistinctFoldersStayDistinct(t *testing.T) {
	for folders, want := range map[string]string{
		"1.1 1.10":                     `v:string | "1.1" | "1.10"`,
		"1.20":                         `v:string | "1.20"`,
		"1 1.0":                        `v:string | "1" | "1.0"`,
		"TRUE true":                    `v:string | "TRUE" | "true"`,
		"2024-01-02 2024-1-2":          `v:string | "2024-01-02" | "2024-1-2"`,
		" 1":                           `v:string | "" | "1"`,
		"1.5 2.0":                      "v:float64 | 1.5 | 2",
		"1 __HIVE_DEFAULT_PARTITION__": "v:int64 | 1 | <nil>",
	} {
		inTempDir(t)
		for value := range strings.SplitSeq(folders, " ") {
			put(t, "d/v="+value+"/a.json", `{"id":1}`)
		}
		got := strings.NewReplacer("id:int64 ", "", "\n1 ", " | ").Replace(mustLoad(t, input.Options{}, "d").String())
		assert.Equal(t, want, got)
	}

	inTempDir(t, "d/v=1.10/a.csv", oneRow, "n/v=NULL/a.csv", oneRow, "n/v=2/a.csv", oneRow)
	requireRefused(t, "the folder v=1.10 would be changed", input.Options{Append: true, Table: tabletest.Columns(t, "v", "float64")}, "d")
	assert.Equal(t, []any{1.1}, mustLoad(t, typed(t, "v=float64"), "d").column(t, "v"))
	requireRefused(t, "--null NULL", input.Options{}, "n")
	assert.Equal(t, []any{int64(2), nil}, mustLoad(t, input.Options{Nulls: []string{"NULL"}}, "n").column(t, "v"))
}

func TestFoldersInAnInputsOwnPath(t *testing.T) {
	inTempDir(t, "job=7/out/y=1/m=2/a.csv", oneRow, "job=7/out/y=1/m=3/a.csv", oneRow, "job=8/out/a.csv", oneRow)
	for paths, want := range map[string]string{
		"job=7/out/y=1/m=2 job=7/out/y=1/m=3/": "id:int64 y:int64 m:int64\n1 1 2\n1 1 3",
		"job=7/out/y=1/m=2/a.csv":              "id:int64 y:int64 m:int64\n1 1 2",
		"job=7/out/y=1":                        "id:int64 y:int64 m:int64\n1 1 2\n1 1 3",
		"job=8/out/a.csv":                      "id:int64\n1",
		"job=8/out job=7/out/y=1/m=2":          "id:int64 job:int64 y:int64 m:int64\n1 8 <nil> <nil>\n1 7 1 2",
	} {
		assert.Equal(t, want, mustLoad(t, input.Options{}, strings.Fields(paths)...).String(), paths)
	}
	appending := input.Options{Append: true, Table: tabletest.Columns(t, "id", "int64", "m", "int8")}
	assert.Equal(t, "id:int64 m:int8\n1 2", mustLoad(t, appending, "job=7/out/y=1/m=2").String(), "the table gains no column y")
}

func TestCompressedFiles(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	compress := func(content string) string { return string(encoder.EncodeAll([]byte(content), nil)) }
	whole := compress(tripsCSV)
	inTempDir(t, "frames", compress(tripsCSV[:30])+compress(tripsCSV[30:]), "t.tsv.zst", compress("a,b\tc\nx,y\tz\n"),
		"t.parquet.zst", compress(encode(t, "parquet", tripsBatch(t))), "cut.zst", whole[:len(whole)-3], "cut.bz2", "BZh91AY&SY\x00")
	assert.Equal(t, trips, mustLoad(t, input.Options{}, "frames").String())
	assert.Equal(t, "a,b:string c:string\n\"x,y\" \"z\"", mustLoad(t, input.Options{}, "t.tsv.zst").String())
	assert.Len(t, mustLoad(t, input.Options{}, "t.parquet.zst").rows, 2)
	requireRefused(t, "cut.zst is cut off or is not valid zstd", input.Options{}, "cut.zst")
	requireRefused(t, "cut.bz2 is cut off or is not valid bzip2", input.Options{}, "cut.bz2")
}

func TestOtherFormatsAreNamed(t *testing.T) {
	inTempDir(t)
	for content, want := range map[string]string{
		"PARE\x1f\x00\x00\x00\xa7":              "is encrypted Parquet",
		"PAR1\x20\x00\x00\x00":                  "not valid Parquet",
		"Obj\x01\x04\x16avro":                   "is Avro",
		"\x04\x22\x4d\x18\x64":                  "compressed with LZ4",
		"\xfd7zXZ\x00":                          "compressed with xz",
		gzipped(t, gzipped(t, oneRow)):          "compressed twice",
		"\x28\xb5\x2f\xfd\x00\xa0\x09\x00\x00a": "--long=31",
		gzipped(t, "ORC\x11\x00"):               "is ORC",
		"\x00\x00\x00\x0d\x00\x0f":              "is not text, Parquet or Arrow",
	} {
		requireRefused(t, want, input.Options{}, put(t, "t", content))
	}
	requireRefused(t, "compressed with LZ4", input.Options{}, put(t, "part-0.json.lz4", "\x00\x00\x00\x0d\x00\x0f"))
	requireRefused(t, "compressed with Snappy", input.Options{}, put(t, "t.csv.snappy", "\r0id,v\n1,a\n2,b\n"))
	for _, header := range []string{"ORCID", "PARENT", "BZh9", "x^2"} {
		assert.Equal(t, header+":int64\n1", mustLoad(t, input.Options{}, put(t, "t", header+"\n1\n")).String())
	}
}
