package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
)

const (
	joinedKeys = 1000
	// The JVM compiles the code for a request only after tens of thousands. That for Parquet's rows takes one scan.
	warmingJoins = 30
)

// sparkTables is one set of rows on MinIO, as a table and as sorted Parquet.
type sparkTables struct {
	*remote
	tableBytes int64
}

// loadSparkTables adds them to the running Spark.
func loadSparkTables(b *bench) (*spark, error) {
	if err := needProgram("minio"); err != nil {
		return nil, err
	}
	s, err := loadSpark(b)
	if err != nil || s.tables != nil {
		return s, err
	}
	fmt.Fprintln(b.log, "  writing and uploading")
	if _, err := s.call("lookup write"); err != nil {
		return nil, err
	}
	dir := filepath.Join(s.dir, "lookup")
	tables := new(sparkTables)
	err = eachFile(filepath.Join(dir, "cistern"), func(_ string, file fs.FileInfo) error {
		tables.tableBytes += file.Size()
		return nil
	})
	if err != nil {
		return nil, err
	}
	if tables.remote, err = newRemote(b.ctx, dir); err != nil {
		return nil, err
	}
	s.tables = tables
	far := tables.minio.Via(tables.link.Addr)
	_, err = s.call(fmt.Sprintf("lookup connect %s %s %s %s", far.Endpoint(), bucket, far.KeyID, far.SecretKey))
	return s, errors.Join(err, os.RemoveAll(dir))
}

func (s *spark) join(b *bench, format string, seed int64) (uint64, error) {
	return s.call(fmt.Sprintf("lookup join %s %d %d", format, b.scaled(joinedKeys), seed))
}

// sparkLookup times a whole query, which opens the table or lists the files, and joins scattered keys to the rows.
func sparkLookup(b *bench) (result, error) {
	s, err := loadSparkTables(b)
	if err != nil {
		return result{}, err
	}
	for seed := range int64(warmingJoins * b.scale) {
		if _, err := s.join(b, "cistern", seed); err != nil {
			return result{}, err
		}
	}
	var seed int64
	t := trial{unit: "key", ops: b.scaled(joinedKeys), rounds: buildRounds, draw: func(r *rand.Rand) { seed = r.Int64() }}
	for _, format := range []string{"cistern", "parquet"} {
		t.contenders = append(t.contenders, contender{name: format, run: func() (uint64, error) { return s.join(b, format, seed) }})
	}
	return withoutAllocations(b.race(t))
}

// sparkLookupBytes compares all that the server sends for one such join with the size of the table.
func sparkLookupBytes(b *bench) (result, error) {
	s, err := loadSparkTables(b)
	if err != nil {
		return result{}, err
	}
	before := s.tables.link.Replied()
	_, err = s.join(b, "cistern", rand.Int64())
	return result{unit: "bytes", series: []series{
		{name: "cistern", samples: []float64{float64(s.tables.link.Replied() - before)}},
		{name: "table", samples: []float64{float64(s.tables.tableBytes)}},
	}}, err
}
