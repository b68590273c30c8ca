package input

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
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

// readSinkLog reads the latest compacted batch, which repeats all before it, and each batch since.
func readSinkLog(dir string) (*sinkLog, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, errs.Invalid("%w", err)
	}
	names := map[int]string{}
	first, last := 0, -1
	for _, entry := range entries {
		number, compacted := strings.CutSuffix(entry.Name(), ".compact")
		batch, err := strconv.Atoi(number)
		if err != nil {
			continue // a checksum, or a temporary file
		}
		names[batch] = entry.Name()
		last = max(last, batch)
		if compacted {
			first = max(first, batch)
		}
	}
	log := &sinkLog{taken: map[string]bool{}}
	for batch := first; batch <= last; batch++ {
		if names[batch] == "" {
			return nil, errs.Invalid("%s lacks batch %d, so it cannot say which files are committed: copy it again", dir, batch)
		}
		name := filepath.Join(dir, names[batch])
		if err := log.addBatch(name); err != nil {
			return nil, errs.Invalid("%s is not a log of Spark's file sink (%w): copy it again", name, err)
		}
	}
	return log, nil
}

func (l *sinkLog) addBatch(name string) error {
	opened, err := os.Open(name)
	if err != nil {
		return err
	}
	defer opened.Close()
	r := bufio.NewReader(opened)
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
