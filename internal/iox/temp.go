package iox

import (
	"errors"
	"os"

	"github.com/cistern/cistern/internal/errs"
)

// TempFile is a temporary file with no name, which even a killed process cannot leave behind.
type TempFile struct {
	*os.File
	// named says that the file could not be removed while open, as on Windows, so Close must remove it.
	named bool
}

// CreateTemp takes the arguments of os.CreateTemp.
func CreateTemp(dir, pattern string) (*TempFile, error) {
	file, err := os.CreateTemp(dir, pattern)
	if err != nil {
		return nil, err
	}
	return &TempFile{File: file, named: os.Remove(file.Name()) != nil}, nil
}

// Close frees the file's space.
func (f *TempFile) Close() error {
	err := f.File.Close()
	if f.named {
		err = errors.Join(err, os.Remove(f.Name()))
	}
	return err
}

// CheckTempDir checks the directory that an option names, if any, since work would fail only at its first spill.
func CheckTempDir(option, dir string) error {
	if info, err := os.Stat(dir); dir != "" && (err != nil || !info.IsDir()) {
		return errs.Invalid("%s %s is not a directory", option, dir)
	}
	return nil
}
