package main

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/cistern/cistern/schema"
)

const buildRounds = 5

// buildSorted has both write filters and sync their files. Pebble's writer needs sorted rows; Cistern is not told.
// The get cases check what the same two calls write.
func buildSorted(b *bench) (result, error) {
	if err := b.unload(); err != nil {
		return result{}, err
	}
	keys := intKeys(b.scaled(10_000_000))
	dir := filepath.Join(b.dir, "built")
	d := blobs(keys, appendInt)
	r, err := b.race(trial{unit: "row", ops: len(keys), rounds: buildRounds, contenders: []contender{
		{name: "cistern", prepare: emptied(dir), run: func() (uint64, error) {
			commit, err := d.write(b.ctx, dir)
			return uint64(commit.Rows), err
		}},
		{name: "pebble", prepare: emptied(dir), run: func() (uint64, error) {
			return writeSSTable(filepath.Join(dir, "rows.sst"), d.pairs, pebbleOptions(pebbleToWrite))
		}},
	}})
	return r, errors.Join(err, os.RemoveAll(dir))
}

// inputFiles are unsorted wide rows for the command line to read.
type inputFiles struct {
	dir  string
	rows int
}

func (f *inputFiles) Close() error            { return os.RemoveAll(f.dir) }
func (f *inputFiles) path(name string) string { return filepath.Join(f.dir, name) }

func loadInputFiles(b *bench) (*inputFiles, error) {
	return load(b, "input files", func() (*inputFiles, error) {
		f := &inputFiles{filepath.Join(b.dir, "input"), b.scaled(3_000_000)}
		if err := os.MkdirAll(f.dir, 0o777); err != nil {
			return nil, err
		}
		if err := f.writeCSV(); err != nil {
			return nil, err
		}
		// Keyed by row number, a table keeps the rows unsorted on their way to Parquet.
		if _, err := b.cistern(f.dir, "build", "rows.csv", "--type=shape=binary", "--to=numbered", "--row-number=n", "--key=n"); err != nil {
			return nil, err
		}
		_, err := b.cistern(f.dir, "scan", "numbered", "--columns="+wideColumns, "--output=rows.parquet")
		return f, errors.Join(err, os.RemoveAll(f.path("numbered")))
	})
}

const wideColumns = "id,from_node,to_node,length,speed,flags,class,lanes,one_way,updated,name,shape"

func (f *inputFiles) writeCSV() error {
	file, err := os.Create(f.path("rows.csv"))
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	fmt.Fprintln(out, wideColumns)
	for w := range wideRows(shuffled(intKeys(f.rows))).rows {
		fmt.Fprintf(out, "%d,%d,%d,%v,%v,%d,%d,%d,%t,%s,%s,%s\n", w.ID, w.From, w.To, w.Length, w.Speed, w.Flags, w.Class,
			w.Lanes, w.OneWay, w.Updated.Format(time.RFC3339), w.Name, base64.StdEncoding.EncodeToString(w.Shape))
	}
	return errors.Join(out.Flush(), file.Close())
}

func buildCSV(b *bench) (result, error)     { return buildFrom(b, "rows.csv", "--type=shape=binary") }
func buildParquet(b *bench) (result, error) { return buildFrom(b, "rows.parquet") }

func buildFrom(b *bench, input ...string) (result, error) {
	f, err := loadInputFiles(b)
	if err != nil {
		return result{}, err
	}
	run := func() (uint64, error) {
		output, err := b.cistern(f.dir, append([]string{"build", "--to=table", "--key=id", "--json"}, input...)...)
		if err != nil {
			return 0, err
		}
		var commit schema.Commit
		if err := json.Unmarshal(output, &commit); err != nil {
			return 0, err
		}
		if commit.Rows != int64(f.rows) {
			return 0, fmt.Errorf("built %d rows of %d", commit.Rows, f.rows)
		}
		return 0, nil
	}
	return b.race(trial{unit: "row", ops: f.rows, rounds: 3, contenders: []contender{{name: "cistern", prepare: emptied(f.path("table")), run: run}}})
}
