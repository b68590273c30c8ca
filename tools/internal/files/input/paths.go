package input

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/iox"
)

// addPaths adds the files that the arguments name, and finds their formats.
func (s *Source) addPaths(ctx context.Context, paths []string) error {
	arguments := s.locate(ctx, paths)
	outer := outerFolders(arguments, s.columns.takesSharedFolder)
	// No file is opened until all are added, so that those on S3 can be fetched ahead.
	var added [][]*part
	var addErr error
	given := map[string]bool{}
	for i, a := range arguments {
		first := len(s.parts)
		if given[a.path] {
			addErr = errs.Invalid("%s is given twice", a.path)
		} else {
			addErr = s.addArgument(a, outer[i])
		}
		if addErr != nil {
			break
		}
		given[a.path] = true
		added = append(added, s.parts[first:])
	}
	var described previews
	for i, parts := range added {
		if err := s.chooseFormats(ctx, arguments[i], parts, &described); err != nil {
			return err
		}
	}
	return addErr
}

// addArgument adds the files of one argument. outer has the values of the folders that its path goes through.
func (s *Source) addArgument(a argument, outer []folderValue) error {
	switch {
	case a.err != nil:
		return a.err
	case a.path == stdinPath:
		s.addPart(a.files, entry{path: "standard input"}, nil)
	case a.kind == directory:
		first := len(s.parts)
		if err := s.walk(a.files, a.path, outer); err != nil {
			return err
		}
		if first == len(s.parts) {
			return errs.Invalid("%s has no data files", a.path)
		}
	case a.kind == regularFile:
		s.addPart(a.files, a.entry, outer)
		return s.owners.checkFile(a.files, a.path)
	default:
		s.addPart(a.files, a.entry, outer)
	}
	return nil
}

func (s *Source) addPart(files fileSystem, e entry, folders []folderValue) {
	f := &file{name: e.path, size: e.size, settings: &s.settings}
	if e.kind == regularFile {
		f.stored = files.add(e)
	}
	s.parts = append(s.parts, &part{file: f, named: folders})
}

// chooseFormats opens the files of one argument. Those of a directory must share a format: a stray README would
// otherwise pass for CSV.
func (s *Source) chooseFormats(ctx context.Context, a argument, parts []*part, described *previews) (err error) {
	if a.path == stdinPath {
		err = parts[0].spoolPipe(ctx, s.settings.Stdin)
	} else if a.kind == otherFile {
		err = parts[0].spoolNamedPipe(ctx)
	}
	if err != nil {
		return err
	}
	var shared, example string
	for _, p := range parts {
		switch name, err := p.chooseFormat(ctx, described); {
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

func (p *part) chooseFormat(ctx context.Context, described *previews) (name string, err error) {
	name, err = p.detect(ctx)
	p.format = newFormat(name, p.file)
	if p.isText() {
		p.expectAll()
	} else if err == nil {
		described.add(p.format.(*batchFormat))
	}
	return name, err
}

func (s *Source) walk(files fileSystem, dir string, folders []folderValue) error {
	log, ownerErr := s.owners.checkDirectory(files, dir)
	entries, err := files.list(dir)
	if err := cmp.Or(err, ownerErr); err != nil {
		return err
	}
	hasLog := false
	for _, e := range entries {
		switch {
		case isHidden(e.name):
			hasLog = hasLog || e.name == sinkLogFolder && e.kind == directory
		case e.err != nil:
			err = e.err
		case e.kind == directory:
			err = s.walk(files, e.path, withFolder(folders, e.name))
		case e.kind != regularFile:
			err = errs.Invalid("%s is not a regular file", e.path)
		case log != nil && !log.take(e.name):
			s.notes.addForFile("%s is left out, since the stream that wrote it has not committed it", e.path)
		case e.isLink && log == nil:
			err = s.owners.checkFile(files, e.path)
			s.addPart(files, e, folders)
		default:
			s.addPart(files, e, folders)
		}
		if err != nil {
			return err
		}
	}
	if log != nil && hasLog {
		return log.checkAllTaken(dir)
	}
	return nil
}

// isHidden is Spark's rule.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}
