package input

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/iox"
)

// folderValue is what a folder named column=value says of the rows below it.
type folderValue struct {
	name, value string // an empty value is null
	column      *column
}

const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// addPath adds the files that one argument names.
func (s *Source) addPath(ctx context.Context, path string) error {
	if path == "-" {
		p := s.addPart("standard input", 0, nil)
		if err := p.spoolPipe(ctx, s.settings.Stdin); err != nil {
			return err
		}
		_, err := p.chooseFormat(ctx)
		return err
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errs.Invalid("%s: no such file or directory", path)
	case err != nil:
		return errs.Invalid("%w", err)
	case info.IsDir():
		return s.addDirectory(ctx, path)
	}
	p := s.addPart(path, info.Size(), nil)
	if !info.Mode().IsRegular() {
		if err := p.spoolNamedPipe(ctx); err != nil {
			return err
		}
	}
	_, err = p.chooseFormat(ctx)
	return err
}

func (s *Source) addPart(name string, size int64, folders []folderValue) *part {
	p := &part{file: &file{name: name, size: size, settings: &s.settings}, folders: slices.Clone(folders)}
	s.parts = append(s.parts, p)
	return p
}

// spoolPipe returns when ctx ends even if r blocks, as a terminal does.
func (p *part) spoolPipe(ctx context.Context, r io.Reader) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return p.spoolFrom(ctx, iox.UntilDone(ctx, r))
}

func (p *part) spoolNamedPipe(ctx context.Context) error {
	pipe, err := os.Open(p.name)
	if err != nil {
		return errs.Invalid("%w", err)
	}
	return errors.Join(p.spoolPipe(ctx, pipe), pipe.Close())
}

func (p *part) chooseFormat(ctx context.Context) (name string, err error) {
	name, err = p.detect(ctx)
	p.format = newFormat(name, p.file)
	return name, err
}

// addDirectory adds the files below a directory, which must share a format: a stray README would
// otherwise pass for CSV.
func (s *Source) addDirectory(ctx context.Context, dir string) error {
	first := len(s.parts)
	if err := s.walk(dir, nil); err != nil {
		return err
	}
	if first == len(s.parts) {
		return errs.Invalid("%s has no data files", dir)
	}
	var shared, example string
	for _, p := range s.parts[first:] {
		switch name, err := p.chooseFormat(ctx); {
		case err != nil:
			return err
		case shared == "":
			shared, example = name, p.name
		case name != "" && name != shared:
			return errs.Invalid("%s reads as %s but %s as %s: name the files to read instead of their directory",
				example, shared, p.name, name)
		}
	}
	return nil
}

func (s *Source) walk(dir string, folders []folderValue) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return errs.Invalid("%w", err)
	}
	if err := checkFinished(dir, entries); err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=") { // Spark's rule
			continue
		}
		path := filepath.Join(dir, name)
		switch info, statErr := os.Stat(path); {
		case statErr != nil:
			err = errs.Invalid("%w", statErr)
		case info.IsDir():
			err = s.walk(path, withFolder(folders, name))
		case info.Mode().IsRegular():
			s.addPart(path, info.Size(), folders)
		default:
			err = errs.Invalid("%s is not a regular file", path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkFinished refuses a directory whose files are not, all together, its rows.
func checkFinished(dir string, entries []os.DirEntry) error {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == name })
	}
	switch {
	case has("_temporary") && !has("_SUCCESS"):
		return errs.Invalid("%s has _temporary but no _SUCCESS: the job that writes it failed or is still running", dir)
	case has("_delta_log") || has(".hoodie"):
		return errs.Invalid("%s is a Delta or Hudi table, whose files include deleted rows: export it to Parquet", dir)
	}
	return nil
}

func withFolder(folders []folderValue, folder string) []folderValue {
	name, value, ok := strings.Cut(folder, "=")
	if !ok || name == "" {
		return folders
	}
	if value == hiveNull {
		value = ""
	}
	return append(slices.Clip(folders), folderValue{name: unescapeFolder(name), value: unescapeFolder(value)})
}

func unescapeFolder(escaped string) string {
	if plain, err := url.PathUnescape(escaped); err == nil { // unlike QueryUnescape, it leaves + alone
		return plain
	}
	return escaped // Spark escapes every %, so another hand made this folder
}
