package format

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/cistern/cistern/internal/errs"
)

// Ref refers to a whole manifest or range index.
type Ref struct {
	Path   string
	Length uint32
	CRC    uint32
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

// jsonObject is used in place of a struct, since encoding/json matches a struct's fields in any letter case.
type jsonObject map[string]json.RawMessage

func (m jsonObject) decode(name string, into any) error {
	value, found := m[name]
	if !found {
		return fmt.Errorf("it has no %s", name)
	}
	if err := json.Unmarshal(value, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// EncodePointer returns the pointer to a manifest, with a hint for each of the layers given.
func EncodePointer(manifest Ref, layers ...Layer) []byte {
	// A path within the grammar needs no JSON escapes.
	return fmt.Appendf(nil, `{
  "format": %d,
  "version": %d,
  "manifest": {"path": "%s", "length": %d, "crc32c": %d}%s
}
`, Version, manifest.Version(), manifest.Path, manifest.Length, manifest.CRC, encodeIndexHints(layers))
}

// DecodePointer returns the manifest that a pointer refers to.
func DecodePointer(data []byte) (Ref, error) {
	var (
		pointer, manifest jsonObject
		format, version   int64
		ref               Ref
	)
	err := json.Unmarshal(data, &pointer)
	err = cmp.Or(err, pointer.decode("format", &format), pointer.decode("version", &version), pointer.decode("manifest", &manifest))
	err = cmp.Or(err, manifest.decode("path", &ref.Path), manifest.decode("length", &ref.Length), manifest.decode("crc32c", &ref.CRC))
	// A newer format may have other members, so check its number before reporting any error.
	switch {
	case format > Version:
		return Ref{}, errs.Unsupported("it has format version %d, and this release reads %d", format, Version)
	case err != nil:
		return Ref{}, errs.Corrupt("the pointer is malformed: %w", err)
	case format < 1:
		return Ref{}, errs.Corrupt("the pointer has no format version")
	case version < 1 || ref.Version() != version:
		return Ref{}, errs.Corrupt("the pointer has version %d and names the manifest %q", version, ref.Path)
	}
	return ref, ref.checkLength()
}
