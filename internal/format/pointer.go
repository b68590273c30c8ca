package format

import (
	"encoding/json"
	"fmt"

	"github.com/cistern/cistern/internal/errs"
)

// Ref refers to a whole manifest or range index.
type Ref struct {
	Path   string `json:"path"`
	Length uint32 `json:"length"`
	CRC    uint32 `json:"crc32c"`
}

// RefTo returns the reference to an object with these contents.
func RefTo(path string, data []byte) Ref { return Ref{path, uint32(len(data)), Checksum(0, data)} }

// Version returns the version in a manifest's path, or -1 if it is not one.
func (r Ref) Version() int64 { return leadingNumber(manifestPathGrammar, r.Path) }

func (r Ref) checkLength() error {
	if r.Length > MaxMetadataBytes {
		return errs.Corrupt("%s is said to have %d bytes, past the limit of %d", r.Path, r.Length, MaxMetadataBytes)
	}
	return nil
}

type pointer struct {
	Format   int64 `json:"format"`
	Version  int64 `json:"version"`
	Manifest Ref   `json:"manifest"`
}

// EncodePointer returns the pointer to a manifest.
func EncodePointer(manifest Ref) []byte {
	// A path within the grammar needs no JSON escapes.
	return fmt.Appendf(nil, `{
  "format": %d,
  "version": %d,
  "manifest": {"path": "%s", "length": %d, "crc32c": %d}
}
`, Version, manifest.Version(), manifest.Path, manifest.Length, manifest.CRC)
}

// DecodePointer returns the manifest that a pointer refers to.
func DecodePointer(data []byte) (Ref, error) {
	var p pointer
	// A newer format may give the other fields other types, so its number counts before any error does.
	err := json.Unmarshal(data, &p)
	switch {
	case p.Format > Version:
		return Ref{}, errs.Unsupported("it has format version %d, and this release reads %d", p.Format, Version)
	case err != nil:
		return Ref{}, errs.Corrupt("the pointer is malformed: %w", err)
	case p.Format < 1:
		return Ref{}, errs.Corrupt("the pointer has no format version")
	case p.Version < 1 || p.Manifest.Version() != p.Version:
		return Ref{}, errs.Corrupt("the pointer has version %d and names the manifest %q", p.Version, p.Manifest.Path)
	}
	return p.Manifest, p.Manifest.checkLength()
}
