package input

import (
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"time"
)

// Flags adds the kinds of flag that the examples share to a FlagSet.
type Flags struct {
	*flag.FlagSet
	files []*File
	named []*File // the one that was named last, if any
}

// NewFlags starts with the flags that the errors of `cistern build` may ask for. Files differ in how they were saved, so
// each of those is for the file that is named before it or, ahead of all files, for every one.
func NewFlags(program string) *Flags {
	f := &Flags{FlagSet: flag.NewFlagSet(program, flag.ExitOnError)}
	pass := func(name string) func(string) error {
		return func(value string) error {
			files := f.named
			if files == nil {
				files = f.files
			}
			for _, file := range files {
				file.Flags = append(file.Flags, "--"+name+"="+value)
			}
			return nil
		}
	}
	const usage = "as in cistern build, for the file named before it; ahead of all files, for every one"
	for _, name := range []string{"date-order", "decimal-mark", "delimiter", "encoding", "header-line", "input-format", "names", "null", "quoting", "skip-line"} {
		f.Func(name, usage, pass(name))
	}
	f.BoolFunc("drop-nanos", usage, pass("drop-nanos"))
	return f
}

// File defines a flag that names a file to read.
func (f *Flags) File(file *File, name, usage string) {
	f.files = append(f.files, file)
	f.Func(name, usage, func(path string) error {
		if path == "" { // as an unset variable gives: it must not bring made-up data
			return errors.New("it names no file")
		}
		file.Path = path
		f.named = []*File{file}
		return nil
	})
}

// Zone defines --zone, which is UTC by default.
func (f *Flags) Zone(zone **time.Location, of string) {
	*zone = time.UTC
	f.Func("zone", "the time `zone` of "+of+", such as Europe/London (default UTC)", func(name string) (err error) {
		*zone, err = time.LoadLocation(name)
		return err
	})
}

// Jars defines --jar, which may be repeated.
func (f *Flags) Jars(jars *[]string) {
	f.Func("jar", "one more `jar` for Spark, which needs S3A's to write to S3, or a quoted pattern of jars", func(pattern string) error {
		found, err := filepath.Glob(pattern)
		if err == nil && len(found) == 0 { // Java would pass over it in silence
			return errors.New("there is no such file")
		}
		*jars = append(*jars, found...)
		return err
	})
}

// Parse exits on a bad flag, and refuses an argument that is not one.
func (f *Flags) Parse(args []string) error {
	if err := f.FlagSet.Parse(args); err != nil || f.NArg() == 0 {
		return err
	}
	return fmt.Errorf("%q is not a flag: see --help", f.Arg(0))
}
