package input

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/iox"
)

// addPath adds the files that one argument names. outer has the values of the folders that the path itself goes through.
func (s *Source) addPath(ctx context.Context, path string, outer []folderValue) error {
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
		return s.addDirectory(ctx, path, outer)
	}
	p := s.addPart(path, info.Size(), outer)
	if info.Mode().IsRegular() {
		err = s.owners.checkFile(path)
	} else {
		err = p.spoolNamedPipe(ctx)
	}
	if err != nil {
		return err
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
func (s *Source) addDirectory(ctx context.Context, dir string, folders []folderValue) error {
	first := len(s.parts)
	if err := s.walk(dir, folders); err != nil {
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
			shared = name
			example = p.name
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
	log, err := s.owners.checkDirectory(dir)
	if err != nil {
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
		case !info.Mode().IsRegular():
			err = errs.Invalid("%s is not a regular file", path)
		case log != nil && !log.take(name):
			s.notes.addForFile("%s is left out, since the stream that wrote it has not committed it", path)
		case entry.Type() == fs.ModeSymlink && log == nil:
			err = s.owners.checkFile(path)
			s.addPart(path, info.Size(), folders)
		default:
			s.addPart(path, info.Size(), folders)
		}
		if err != nil {
			return err
		}
	}
	if log != nil && isDirectory(filepath.Join(dir, sinkLogFolder)) {
		return log.checkAllTaken(dir)
	}
	return nil
}
