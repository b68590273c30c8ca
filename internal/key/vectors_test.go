package key_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
)

// vector is one line of any of the files that conformance/vectors/README.md describes.
type vector struct {
	Types              []string
	Key                []any
	Hash               int32
	Partitions         map[int]int
	Sorted, Bounds     [][]any
	Requested          int
	Probes, Candidates []sample
}

type sample struct {
	Key       []any
	Partition int
	Weight    float32
}

func loadVectors(t *testing.T, file string) (vectors []vector) {
	for line := range bytes.Lines(tabletest.ReadFile(t, "../../conformance/vectors/"+file)) {
		var v vector
		require.NoError(t, json.Unmarshal(line, &v))
		vectors = append(vectors, v)
	}
	require.NotEmpty(t, vectors)
	return vectors
}

func hashVectors(t *testing.T, p schema.Partitioner) []vector {
	if p == schema.Hash {
		return loadVectors(t, "sql-hash.jsonl")
	}
	return loadVectors(t, "rdd-hash.jsonl")
}

func (v vector) columns(t *testing.T) (columns []schema.Column) {
	for i, name := range v.Types {
		columns = append(columns, tabletest.Columns(t, "k"+strconv.Itoa(i), name)...)
	}
	return columns
}

// values turns a recorded key into the Go values that a reader gives.
func (v vector) values(t *testing.T, recorded []any) reader.Key {
	values := slices.Clone(recorded)
	for i, value := range values {
		var err error
		var number int64
		switch v.Types[i] {
		case "int8":
			values[i] = int8(value.(float64))
		case "int16":
			values[i] = int16(value.(float64))
		case "int32":
			values[i] = int32(value.(float64))
		case "int64":
			values[i], err = strconv.ParseInt(value.(string), 10, 64)
		case "date":
			values[i] = time.Unix(int64(value.(float64))*86400, 0).UTC()
		case "timestamp", "timestamp_ntz":
			number, err = strconv.ParseInt(value.(string), 10, 64)
			values[i] = time.UnixMicro(number).UTC()
		case "string":
			if raw, ok := value.(map[string]any); ok {
				var text []byte
				text, err = hex.DecodeString(raw["hex"].(string))
				values[i] = string(text)
			}
		case "binary":
			values[i], err = hex.AppendDecode([]byte{}, []byte(value.(string)))
		}
		require.NoError(t, err)
	}
	return values
}

func (v vector) cells(t *testing.T, recorded []any) cell.Row {
	row := make(cell.Row, len(recorded))
	require.NoError(t, bind.Operands(row, v.values(t, recorded), v.columns(t)))
	return row
}

func (v vector) encode(t *testing.T, keys ...[]any) (encoded [][]byte) {
	for _, recorded := range keys {
		encoded = append(encoded, key.Append(nil, v.cells(t, recorded), v.columns(t)))
	}
	return encoded
}

func TestHashesAreSparks(t *testing.T) {
	for _, partitioner := range []schema.Partitioner{schema.Hash, schema.RDDHash} {
		for _, v := range hashVectors(t, partitioner) {
			hash := key.Hash(partitioner, v.cells(t, v.Key), v.columns(t))
			require.Equal(t, v.Hash, hash, "%s of %v %v", partitioner, v.Types, v.Key)
			require.Len(t, v.Partitions, 4)
			for count, want := range v.Partitions {
				require.Equal(t, want, key.HashPartition(hash, count))
			}
		}
	}
}

func TestUint64AndNTZHashAsTheInt64WithTheirBits(t *testing.T) {
	for _, partitioner := range []schema.Partitioner{schema.Hash, schema.RDDHash} {
		longs := slices.DeleteFunc(hashVectors(t, partitioner), func(v vector) bool { return !slices.Equal(v.Types, []string{"int64"}) })
		require.NotEmpty(t, longs)
		for _, v := range longs {
			row := v.cells(t, v.Key)
			require.Equal(t, v.Hash, key.Hash(partitioner, row, tabletest.Columns(t, "k", "timestamp_ntz")))
			require.Equal(t, v.Hash, key.Hash(partitioner, cell.Row{cell.OfUint64(uint64(row[0].Int))}, tabletest.Columns(t, "k", "uint64")))
		}
	}
}

func TestOrderIsSparks(t *testing.T) {
	for _, v := range loadVectors(t, "order.jsonl") {
		encoded := v.encode(t, v.Sorted...)
		for i := 1; i < len(encoded); i++ {
			require.Negative(t, bytes.Compare(encoded[i-1], encoded[i]), "%v", v.Sorted[i])
			require.Negative(t, cell.CompareRows(v.cells(t, v.Sorted[i-1]), v.cells(t, v.Sorted[i])), "%v", v.Sorted[i])
		}
	}
}

func TestRangePartitionsAreSparks(t *testing.T) {
	for _, v := range loadVectors(t, "range.jsonl") {
		bounds := v.encode(t, v.Bounds...)
		for _, probe := range v.Probes {
			encoded := v.encode(t, probe.Key)[0]
			require.Equal(t, probe.Partition, key.RangePartition(bounds, encoded), "%s: %v", v.Types, probe.Key)
			require.Equal(t, probe.Partition, key.RangePartition(bounds, append(encoded, 0xff)), "with more key columns")
		}
	}
}

func TestBoundsAreSparks(t *testing.T) {
	for _, v := range loadVectors(t, "bounds.jsonl") {
		var candidates []key.Candidate
		for _, c := range v.Candidates {
			candidates = append(candidates, key.Candidate{Key: v.encode(t, c.Key)[0], Weight: c.Weight})
		}
		require.Equal(t, v.encode(t, v.Bounds...), key.Bounds(candidates, v.Requested), "%v", v.Candidates)
	}
}
