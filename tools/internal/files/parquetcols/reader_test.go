package parquetcols_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/parquetcols"
)

const latency = 30 * time.Millisecond

// object is a file that is slow to answer, and records what is asked for.
type object struct {
	content []byte
	mu      sync.Mutex
	reads   [][2]int64
}

func (o *object) ReadAt(p []byte, offset int64) (int, error) {
	o.mu.Lock()
	o.reads = append(o.reads, [2]int64{offset, offset + int64(len(p))})
	o.mu.Unlock()
	time.Sleep(latency)
	return bytes.NewReader(o.content).ReadAt(p, offset)
}

var (
	names   = []string{"a", "b", "c"}
	padding = strings.Repeat(".", 1000)
)

func valueOf(name string, row int) string { return fmt.Sprint(name, row, padding[row%100:]) }

// write returns a file whose columns have about 1 kB a row.
func write(t *testing.T, rows int, groupRows, pageBytes int64) []byte {
	var fields []arrow.Field
	for _, name := range names {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.BinaryTypes.String})
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for i, name := range names {
		for row := range rows {
			builder.Field(i).(*array.StringBuilder).Append(valueOf(name, row))
		}
	}
	var out bytes.Buffer
	w, err := pqarrow.NewFileWriter(builder.Schema(), &out, parquet.NewWriterProperties(parquet.WithDictionaryDefault(false),
		parquet.WithMaxRowGroupLength(groupRows), parquet.WithDataPageSize(pageBytes), parquet.WithBatchSize(50)), pqarrow.DefaultWriterProps())
	require.NoError(t, err)
	require.NoError(t, w.Write(builder.NewRecordBatch()))
	require.NoError(t, w.Close())
	return out.Bytes()
}

// readAll checks every value of some columns, and returns how many rows there are.
func readAll(t *testing.T, o *object, distant bool, wanted ...string) (count int) {
	file, err := parquetcols.Open(io.NewSectionReader(o, 0, int64(len(o.content))), func(name string) bool { return slices.Contains(wanted, name) })
	require.NoError(t, err)
	require.Equal(t, names, file.Names)
	var slicer arrowconv.Slicer
	for _, name := range wanted {
		slicer.Columns = append(slicer.Columns, schema.Column{Name: name, Type: schema.Type{Kind: schema.String}})
	}
	r := file.Read(t.Context(), parquetcols.Options{Columns: slicer.Columns, Distant: distant})
	defer r.Close()
	rows := batch.VectorsOf(slicer.Columns)
	for left, rowBytes := r.Advance(); left > 0; left, rowBytes = r.Advance() {
		for slice := slicer.Next(left, rowBytes, r.Next); !slice.Done(); count += rows.Len() {
			require.NoError(t, slice.Read(rows))
			for i, name := range wanted {
				for row := range rows.Len() {
					if got := string(rows.Columns[i].Bytes(row)); got != valueOf(name, count+row) {
						t.Fatalf("row %d of %s is %.20q", count+row, name, got)
					}
				}
			}
		}
	}
	return count
}

func TestADistantFileTakesFewRoundTrips(t *testing.T) {
	const rows = 12_000 // 35 MB, which is more than a row group's windows
	for _, c := range []struct {
		groupRows, pageBytes int64
		roundTrips, requests int
	}{
		{100, 1 << 20, 4, 13},
		{rows, 50 << 10, 3, 10},
		{rows, 1 << 30, 3, 10},
	} {
		content := write(t, rows, c.groupRows, c.pageBytes)
		synctest.Test(t, func(t *testing.T) {
			o := &object{content: content}
			start := time.Now()
			assert.Equal(t, rows, readAll(t, o, true, names...))
			assert.LessOrEqual(t, int(time.Since(start)/latency), c.roundTrips, c)
			assert.LessOrEqual(t, len(o.reads), c.requests, c)
			assert.Equal(t, rows, readAll(t, o, false, names...))
		})
	}
}

func TestUnwantedColumnsAreNotFetched(t *testing.T) {
	const rows = 1000
	content := write(t, rows, 300, 20<<10)
	reader, err := parquetfile.NewParquetReader(bytes.NewReader(content))
	require.NoError(t, err)
	for _, wanted := range [][]string{{"a", "c"}, {"c"}, {}} {
		synctest.Test(t, func(t *testing.T) {
			o := &object{content: content}
			assert.Equal(t, rows, readAll(t, o, true, wanted...))
			for _, group := range reader.MetaData().RowGroups {
				unwanted := group.Columns[1].MetaData
				for _, read := range o.reads[1:] { // the first is of the file's end
					assert.True(t, read[1] <= unwanted.DataPageOffset || read[0] >= unwanted.DataPageOffset+unwanted.TotalCompressedSize, read)
				}
			}
		})
	}
}

func TestUnwantedColumnsMayBeAnything(t *testing.T) {
	content := write(t, 10, 5, 1<<20)
	for refusal, edit := range map[string]func(*metadata.FileMetaData){
		"unknown codec": func(m *metadata.FileMetaData) { m.RowGroups[1].Columns[1].MetaData.Codec = 99 },
		"a struct with no fields": func(m *metadata.FileMetaData) {
			m.FileMetaData.Schema[2].Type = nil
			for _, group := range m.RowGroups {
				group.Columns = slices.Delete(group.Columns, 1, 2)
			}
		},
	} {
		reader, err := parquetfile.NewParquetReader(bytes.NewReader(content))
		require.NoError(t, err)
		meta := reader.MetaData()
		edit(meta)
		footer, err := meta.Serialize(t.Context())
		require.NoError(t, err)
		edited := slices.Concat(content[:len(content)-8-meta.Size()], footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1"))

		_, err = parquetcols.Open(io.NewSectionReader(bytes.NewReader(edited), 0, int64(len(edited))), func(string) bool { return true })
		require.ErrorContains(t, err, refusal)
		synctest.Test(t, func(t *testing.T) { assert.Equal(t, 10, readAll(t, &object{content: edited}, false, "a", "c")) })
	}
}
