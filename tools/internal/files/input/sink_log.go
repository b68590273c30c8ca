package input

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/cistern/cistern/internal/errs"
)

// sinkLogFolder is where Spark's streaming file sink lists what it has committed. A failed batch leaves other files.
const sinkLogFolder = "_spark_metadata"

// sinkLog is the committed files. It knows them by name alone, since each has a UUID and the directory may have moved.
type sinkLog struct {
	taken map[string]bool
}

// take reports whether a file is committed, and marks it as found for checkAllTaken.
func (l *sinkLog) take(name string) bool {
	if _, committed := l.taken[name]; !committed {
		return false
	}
	l.taken[name] = true
	return true
}

func (l *sinkLog) checkAllTaken(dir string) error {
	for _, name := range slices.Sorted(maps.Keys(l.taken)) {
		if !l.taken[name] {
			return errs.Invalid("%s lacks %s, which its %s lists: copy it again, or name the files to read", dir, name, sinkLogFolder)
		}
	}
	return nil
}

func hasSinkLog(files fileSystem, dir string) (bool, error) {
	return files.has(files.join(dir, sinkLogFolder), directory)
}

// readSinkLog reads the latest compacted batch, which repeats all before it, and each batch since.
func readSinkLog(files fileSystem, dir string) (*sinkLog, error) {
	entries, err := files.list(dir)
	if err != nil {
		return nil, err
	}
	batches := map[int]entry{}
	first, last := 0, -1
	for _, e := range entries {
		number, compacted := strings.CutSuffix(e.name, ".compact")
		batch, err := strconv.Atoi(number)
		if err != nil {
			continue // a checksum, or a temporary file
		}
		batches[batch] = e
		last = max(last, batch)
		if compacted {
			first = max(first, batch)
		}
	}
	var needed []*file
	for batch := first; batch <= last; batch++ {
		e := batches[batch]
		if e.kind != regularFile {
			return nil, errs.Invalid("%s lacks batch %d, so it cannot say which files are committed: copy it again", dir, batch)
		}
		f := &file{name: e.path, size: e.size, stored: files.add(e)}
		f.expectAll()
		needed = append(needed, f)
	}
	log := &sinkLog{taken: map[string]bool{}}
	for _, f := range needed {
		err := f.withBytes(func(stored *io.SectionReader) error {
			if err := log.addBatch(stored); err != nil {
				return errs.Invalid("%s is not a log of Spark's file sink (%w): copy it again", f.name, err)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return log, nil
}

func (l *sinkLog) addBatch(stored io.Reader) error {
	r := bufio.NewReader(stored)
	if version, _ := r.ReadString('\n'); strings.TrimSpace(version) != "v1" { // a failure to read shows here too
		return fmt.Errorf("it starts with %.20q, not v1", version)
	}
	for decoder := json.NewDecoder(r); ; {
		var entry struct{ Path, Action string }
		switch err := decoder.Decode(&entry); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case entry.Action == "delete":
			delete(l.taken, path.Base(entry.Path))
		default:
			l.taken[path.Base(entry.Path)] = false
		}
	}
}
