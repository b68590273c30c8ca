package input

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/errs"
)

// owners finds the tables, jobs and stream logs that decide which of a directory's files hold valid rows. A path's
// owner may be any directory above it.
type owners struct {
	byDirectory sync.Map // of func() owner, by resolved path
}

// owner is what lies at or above a directory. The zero value is nothing.
type owner struct {
	table  *tableFormat
	root   string // of the table
	log    *sinkLog
	logErr error
	// unfinished is the output directory of a batch job that has not ended, if this is that directory or a partition of
	// it.
	unfinished string
	err        error // of a request, which leaves it unknown what is there
}

// tableFormat is one whose data files include rows that it has deleted or replaced.
type tableFormat struct {
	name, reader string
	folder       string         // that its root has
	files        *regexp.Regexp // matches some name in that folder, if the folder alone says too little
}

var tableFormats = [...]tableFormat{
	{"an Iceberg", "pyiceberg", "metadata", regexp.MustCompile(
		`^(v\d+|\d{5}-.+|(\d+-)?[0-9a-f-]{36})(\.gz)?\.metadata\.json(\.gz)?$|^snap-.+\.avro$|^version-hint\.text$`)},
	{"a Delta", "deltalake", "_delta_log", nil},
	{"a Hudi", "hudi", ".hoodie", nil},
}

func (t *tableFormat) isAt(files fileSystem, dir string) (bool, error) {
	folder := files.join(dir, t.folder)
	found, err := files.has(folder, directory)
	if !found || t.files == nil {
		return found, err
	}
	entries, err := files.list(folder)
	if errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	return slices.ContainsFunc(entries, func(e entry) bool { return t.files.MatchString(e.name) }), err
}

func isUnfinished(files fileSystem, dir string) (bool, error) {
	started, err := files.has(files.join(dir, "_temporary"), directory)
	if !started {
		return false, err
	}
	ended, err := files.has(files.join(dir, "_SUCCESS"), regularFile)
	return !ended && err == nil, err
}

// checkDirectory refuses a directory of a table or of an unfinished job. It returns the log of the stream that wrote it, if one did.
func (o *owners) checkDirectory(files fileSystem, dir string) (*sinkLog, error) {
	resolved, err := files.resolve(dir)
	if err != nil {
		return nil, err
	}
	found := o.find(files, resolved)
	return found.log, found.check(dir)
}

// checkFile refuses a file of such a directory, and one that its stream has not committed.
func (o *owners) checkFile(files fileSystem, path string) error {
	resolved, err := files.resolve(path)
	if err != nil {
		return nil //nolint:nilerr // a file that is open but has no name, as /dev/stdin may be, is in no directory
	}
	dir, name := files.split(resolved)
	found := o.find(files, dir)
	if err := found.check(path); err != nil {
		return err
	}
	if found.log != nil && strings.HasPrefix(name, "part-") && !found.log.take(name) { // Spark wrote no others
		return errs.Invalid("%s is not in the log of the Spark stream that wrote it, so it was never committed: "+
			"name the directory, and such files are left out", path)
	}
	return nil
}

// find is safe for concurrent use.
func (o *owners) find(files fileSystem, dir string) owner {
	once, _ := o.byDirectory.LoadOrStore(dir, sync.OnceValue(func() owner { return o.look(files, dir) }))
	return once.(func() owner)()
}

// look asks all its questions at once, of every directory up to the root, since on S3 each is a request.
func (o *owners) look(files fileSystem, dir string) (found owner) {
	var (
		questions          errgroup.Group
		unfinished, hasLog bool
		isTable            [len(tableFormats)]bool
	)
	ask := func(answer *bool, question func(fileSystem, string) (bool, error)) {
		questions.Go(func() (err error) {
			*answer, err = question(files, dir)
			return err
		})
	}
	ask(&unfinished, isUnfinished)
	ask(&hasLog, hasSinkLog)
	for i := range tableFormats {
		ask(&isTable[i], tableFormats[i].isAt)
	}
	parent, name := files.split(dir)
	if parent != dir {
		found = o.find(files, parent)
	}
	found.err = cmp.Or(questions.Wait(), found.err)

	if !isPartition(name) {
		found.unfinished = ""
	}
	if unfinished {
		found.unfinished = dir
	}
	if at := slices.Index(isTable[:], true); at >= 0 {
		found.table = &tableFormats[at]
		found.root = dir
	}
	if hasLog {
		found.log, found.logErr = readSinkLog(files, files.join(dir, sinkLogFolder))
	}
	return found
}

func (o owner) check(path string) error {
	switch {
	case o.err != nil:
		return fmt.Errorf("checking what %s is part of: %w", path, o.err)
	case o.table == nil && o.unfinished != "":
		return errs.Invalid("%s has _temporary but no _SUCCESS: the job that writes it failed or is still running", o.unfinished)
	case o.table == nil:
		return o.logErr
	}
	return errs.Invalid("%s is part of %s table (%s), whose files include rows that it has deleted or replaced: read the table "+
		`in Spark and write it with format("cistern"), or pipe an Arrow stream from its own reader, such as %s, into cistern build -`,
		path, o.table.name, o.root, o.table.reader)
}
