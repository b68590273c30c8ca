package input_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/internal/files/input"
)

// FuzzParquet reaches the footer, page headers, levels and the writers' own schemas. A file must give valid cells,
// which load checks, or be refused.
func FuzzParquet(f *testing.F) {
	nested := batchOf(f, `{"v":[{"key":"a","value":{"d":["1.5",null],"n":7}}]} {"v":[]} {}`, field("v", arrow.MapOf(arrow.BinaryTypes.String,
		arrow.StructOf(field("d", arrow.ListOf(&arrow.Decimal128Type{Precision: 20, Scale: 1})), field("n", arrow.PrimitiveTypes.Uint8)))))
	f.Add([]byte(encode(f, "parquet", nested)))
	f.Add([]byte(encode(f, "parquet", nested, parquet.WithDictionaryDefault(false), parquet.WithDataPageVersion(parquet.DataPageV2))))
	spark := metadata.NewKeyValueMetadata()
	require.NoError(f, spark.Append("org.apache.spark.sql.parquet.row.metadata",
		`{"type":"struct","fields":[{"name":"v","type":{"type":"array","elementType":"interval month"}}]}`))
	f.Add([]byte(rawParquet(f, number(repeated, "v"), []chunk{{[]int32{1}, []int16{1}, []int16{0}}}, parquetfile.WithWriteMetadata(spark))))
	if data := os.Getenv("CISTERN_TEST_DATA"); data != "" { // only other writers give pages checksums
		require.NoError(f, filepath.WalkDir(filepath.Join(data, "inputs"), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".parquet") {
				return err
			}
			content, err := os.ReadFile(path)
			f.Add(content)
			return err
		}))
	}
	path := filepath.Join(f.TempDir(), "t.parquet")
	f.Fuzz(func(t *testing.T, content []byte) {
		if _, err := load(t.Context(), input.Options{Format: "parquet"}, put(t, path, string(content))); err != nil {
			require.ErrorIs(t, err, errs.ErrInvalid)
		}
	})
}
