package input

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/errs"
)

// owners finds the tables, jobs and stream logs that decide which of a directory's files hold valid rows. A path's
// owner may be any directory above it.
type owners struct {
	byDirectory map[string]owner // by absolute path, with links resolved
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
}

// tableFormat is one whose data files include rows that it has deleted or replaced.
type tableFormat struct {
	name, reader string
	isAt         func(dir string) bool
}

var tableFormats = []tableFormat{
	{"an Iceberg", "pyiceberg", hasIcebergMetadata},
	{"a Delta", "deltalake", func(dir string) bool { return isDirectory(filepath.Join(dir, "_delta_log")) }},
	{"a Hudi", "hudi", func(dir string) bool { return isDirectory(filepath.Join(dir, ".hoodie")) }},
}

var icebergMetadata = regexp.MustCompile(
	`^(v\d+|\d{5}-.+|(\d+-)?[0-9a-f-]{36})(\.gz)?\.metadata\.json(\.gz)?$|^snap-.+\.avro$|^version-hint\.text$`)

func hasIcebergMetadata(dir string) bool {
	entries, _ := os.ReadDir(filepath.Join(dir, "metadata")) // most directories have none
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return icebergMetadata.MatchString(entry.Name()) })
}

func isUnfinished(dir string) bool {
	if !isDirectory(filepath.Join(dir, "_temporary")) {
		return false
	}
	_, err := os.Stat(filepath.Join(dir, "_SUCCESS"))
	return err != nil
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// checkDirectory refuses a directory of a table or of an unfinished job. It returns the log of the stream that wrote it, if one did.
func (o *owners) checkDirectory(dir string) (*sinkLog, error) {
	resolved, err := resolve(dir)
	if err != nil {
		return nil, err
	}
	found := o.find(resolved)
	return found.log, found.check(dir)
}

// checkFile refuses a file of such a directory, and one that its stream has not committed.
func (o *owners) checkFile(path string) error {
	resolved, err := resolve(path)
	if err != nil {
		return nil //nolint:nilerr // a file that is open but has no name, as /dev/stdin may be, is in no directory
	}
	found := o.find(filepath.Dir(resolved))
	if err := found.check(path); err != nil {
		return err
	}
	name := filepath.Base(resolved)
	if found.log != nil && strings.HasPrefix(name, "part-") && !found.log.take(name) { // Spark wrote no others
		return errs.Invalid("%s is not in the log of the Spark stream that wrote it, so it was never committed: "+
			"name the directory, and such files are left out", path)
	}
	return nil
}

// resolve returns where a path really leads. filepath.Abs would let .. cancel a link.
func resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		working, err := os.Getwd()
		if err != nil {
			return "", errs.Invalid("%w", err)
		}
		path = working + string(os.PathSeparator) + path
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", errs.Invalid("%w", err)
	}
	return resolved, nil
}

func (o *owners) find(dir string) owner {
	if found, known := o.byDirectory[dir]; known {
		return found
	}
	var found owner
	if parent := filepath.Dir(dir); parent != dir {
		found = o.find(parent)
	}
	if !isPartition(filepath.Base(dir)) {
		found.unfinished = ""
	}
	if isUnfinished(dir) {
		found.unfinished = dir
	}
	if at := slices.IndexFunc(tableFormats, func(format tableFormat) bool { return format.isAt(dir) }); at >= 0 {
		found.table = &tableFormats[at]
		found.root = dir
	}
	if logDir := filepath.Join(dir, sinkLogFolder); isDirectory(logDir) {
		found.log, found.logErr = readSinkLog(logDir)
	}
	if o.byDirectory == nil {
		o.byDirectory = map[string]owner{}
	}
	o.byDirectory[dir] = found
	return found
}

func (o owner) check(path string) error {
	switch {
	case o.table == nil && o.unfinished != "":
		return errs.Invalid("%s has _temporary but no _SUCCESS: the job that writes it failed or is still running", o.unfinished)
	case o.table == nil:
		return o.logErr
	}
	return errs.Invalid("%s is part of %s table (%s), whose files include rows that it has deleted or replaced: read the table "+
		`in Spark and write it with format("cistern"), or pipe an Arrow stream from its own reader, such as %s, into cistern build -`,
		path, o.table.name, o.root, o.table.reader)
}
