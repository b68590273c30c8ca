// Package output saves the examples' exports. It replaces only what an earlier run saved.
package output

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/paulmach/orb/geojson"
)

// File is an export.
type File struct {
	Path  string
	Start string // what it always starts with, and a user's file would not
}

// Check makes the file's directory, and says if Write would be refused. Call it before slow work.
func (f File) Check() error {
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o777); err != nil {
		return fmt.Errorf("cannot write %s: %w", f.Path, err)
	}
	fresh, err := os.OpenFile(f.Path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if err == nil {
		return errors.Join(fresh.Close(), os.Remove(f.Path))
	}
	if !errors.Is(err, os.ErrExist) {
		return err
	}
	existing, err := os.OpenFile(f.Path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer existing.Close()
	info, err := existing.Stat()
	if err != nil {
		return err
	}
	start, err := io.ReadAll(io.LimitReader(existing, min(info.Size(), int64(len(f.Start))))) // nothing, of a pipe
	if err == nil && !strings.HasPrefix(f.Start, string(start)) {
		err = fmt.Errorf("%s is not an earlier export, so it is left alone: move it, or give another --out", f.Path)
	}
	return err
}

// Write saves data, which must begin with Start.
func (f File) Write(data []byte) error {
	if err := f.Check(); err != nil {
		return err
	}
	return os.WriteFile(f.Path, data, 0o666)
}

const creator = "Cistern's examples"

// GeoJSON is a File for WriteFeatures.
func GeoJSON(path string) File { return File{path, `{"creator":"` + creator + `",`} }

// WriteFeatures saves a collection of features.
func (f File) WriteFeatures(features []*geojson.Feature) error {
	// Members are written in the order of their names, so this one comes first.
	data, err := geojson.FeatureCollection{Features: features, ExtraMembers: geojson.Properties{"creator": creator}}.MarshalJSON()
	if err != nil {
		return err
	}
	return f.Write(data)
}
