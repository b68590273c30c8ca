package main

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
)

// javaGet races the Java core against the Go reader's View, on one table. Java copies each row out, and Go does not.
func javaGet(b *bench) (_ result, err error) {
	data, err := loadInts(b)
	if err != nil {
		return result{}, err
	}
	java, err := startJavaClient(b, "Gets", filepath.Join(data.dir, "keys"), data.path("cistern"))
	if err != nil {
		return result{}, err
	}
	defer func() { err = errors.Join(err, java.Close()) }()

	w := newWork[int64](b.scaled(getsPerRound))
	inGo := viewer(b, data.table, w, (*blobValue).digest)
	inGo.name = "go"
	return java.race(b, w, data.keys, java.contender("cistern"), inGo)
}

// spark is a local Spark that has written both formats once, so that its code is compiled.
type spark struct {
	*coprocess
	dir  string
	rows int

	tables *sparkTables // nil until a case needs them
}

func (s *spark) Close() error {
	err := s.coprocess.Close()
	if s.tables != nil {
		err = errors.Join(err, s.tables.Close())
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}

func loadSpark(b *bench) (*spark, error) {
	return load(b, "Spark", func() (s *spark, err error) {
		s = &spark{dir: filepath.Join(b.dir, "spark"), rows: b.scaled(20_000_000)}
		if s.coprocess, err = startJVM(b, "SparkJobs", s.dir, strconv.Itoa(s.rows)); err != nil {
			return nil, err
		}
		for _, warmUp := range []string{"cistern range", "parquet range"} {
			if _, err := s.call(warmUp); err != nil {
				return nil, errors.Join(err, s.Close())
			}
		}
		return s, nil
	})
}

func sparkWrite(b *bench) (result, error)     { return raceSparkWrites(b, "range") }
func sparkWriteHash(b *bench) (result, error) { return raceSparkWrites(b, "hash") }

func raceSparkWrites(b *bench, partitioner string) (result, error) {
	r, err := raceSpark(b, partitioner, 3)
	if err == nil {
		_, err = raceSpark(b, "read", 1) // both must have written the same rows
	}
	return r, err
}

func sparkRead(b *bench) (result, error) { return raceSpark(b, "read", buildRounds) }

// sparkReadFeatures reads wide rows, each about as large as 20 traversals.
func sparkReadFeatures(b *bench) (result, error) { return raceSparkReads(b, "features", 20) }

// sparkReadLayers merges four layers as it reads, while Parquet reads the rows that result.
func sparkReadLayers(b *bench) (result, error) { return raceSparkReads(b, "layers", 1) }

// raceSparkReads writes other data than spark-read's in both formats, and races to read it.
func raceSparkReads(b *bench, data string, traversalsPerRow int) (result, error) {
	s, err := loadSpark(b)
	if err != nil {
		return result{}, err
	}
	t := trial{unit: "row", ops: max(1, s.rows/traversalsPerRow), rounds: buildRounds}
	for _, format := range []string{"cistern", "parquet"} {
		if _, err := s.call(format + " " + data); err != nil {
			return result{}, err
		}
		read := func() (uint64, error) { return s.call(format + "-" + data + " read") }
		t.contenders = append(t.contenders, contender{name: format, run: read})
	}
	return withoutAllocations(b.race(t))
}

// sparkIncremental races rebuilds of two tables, of which one is incremental, as 2% of the rows change each day.
func sparkIncremental(b *bench) (result, error) {
	s, err := loadSpark(b)
	if err != nil {
		return result{}, err
	}
	both := func(job string, rounds int) (result, error) {
		t := trial{unit: "row", ops: s.rows, rounds: rounds}
		for _, side := range [][2]string{{"cistern", "incremental"}, {"plain", "plain"}} {
			t.contenders = append(t.contenders, contender{
				name:    side[0],
				prepare: func() error { return nil }, // a job this long needs no warming
				run:     func() (uint64, error) { return s.call(side[1] + " " + job) },
			})
		}
		return withoutAllocations(b.race(t))
	}
	if _, err := both("range", 2); err != nil { // to make the tables, and compile the comparison
		return result{}, err
	}
	r, err := both("range", 3)
	if err == nil {
		_, err = both("read", 1) // both must have written the same rows
	}
	return r, err
}

func raceSpark(b *bench, job string, rounds int) (result, error) {
	s, err := loadSpark(b)
	if err != nil {
		return result{}, err
	}
	t := trial{unit: "row", ops: s.rows, rounds: rounds}
	for _, format := range []string{"cistern", "parquet"} {
		c := contender{name: format, run: func() (uint64, error) { return s.call(format + " " + job) }}
		if job != "read" {
			c.prepare = func() error { return os.RemoveAll(filepath.Join(s.dir, format)) }
		}
		t.contenders = append(t.contenders, c)
	}
	return withoutAllocations(b.race(t))
}
