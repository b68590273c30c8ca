package format

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strconv"
)

// PointerPath names the only object that is ever replaced.
const PointerPath = "current.json"

// The prefixes of every layer's objects, and of every manifest.
const (
	DataPrefix     = "data/"
	ManifestPrefix = "manifests/"
)

const (
	idPattern       = `(0|[1-9][0-9]{0,17})-[0-9a-f]{32}`
	fileNamePattern = `(0|[1-9][0-9]{0,4})-[0-9a-z]{1,64}\.cst`
)

var (
	tableIDGrammar        = regexp.MustCompile(`^[0-9a-f]{32}$`)
	writeIDGrammar        = regexp.MustCompile(`^` + idPattern + `$`)
	manifestPathGrammar   = regexp.MustCompile(`^manifests/` + idPattern + `\.manifest$`)
	rangeIndexPathGrammar = regexp.MustCompile(`^data/(` + idPattern + `)/range\.index$`)
	fileNameGrammar       = regexp.MustCompile(`^` + fileNamePattern + `$`)
	dataPathGrammar       = regexp.MustCompile(`^data/` + idPattern + `/(?:range\.index|` + fileNamePattern + `)$`)
)

func randomHex(bytes int) string {
	random := make([]byte, bytes)
	_, _ = rand.Read(random) // it never fails
	return fmt.Sprintf("%x", random)
}

// NewTableID returns 128 random bits.
func NewTableID() string { return randomHex(16) }

// NewWriteID names a write that begins while the table is at a version.
func NewWriteID(version int64) string { return fmt.Sprintf("%d-%s", version, randomHex(16)) }

// NewManifestPath names one attempt to commit a version.
func NewManifestPath(version int64) string { return ManifestPrefix + NewWriteID(version) + ".manifest" }

// NewFileName names a data file of a partition.
func NewFileName(partition int) string { return fmt.Sprintf("%d-%s.cst", partition, randomHex(8)) }

// RangeIndexPath returns where a write's range index is.
func RangeIndexPath(writeID string) string { return FilePath(writeID, "range.index") }

// FilePath returns where one of a write's objects is.
func FilePath(writeID, name string) string { return DataPrefix + writeID + "/" + name }

// WriteBase returns the version at which a write began, or -1 if this is no write id.
func WriteBase(writeID string) int64 { return leadingNumber(writeIDGrammar, writeID) }

// WriteOfRangeIndex returns the id of the write whose range index has this path, or "" if none has.
func WriteOfRangeIndex(path string) string {
	if match := rangeIndexPathGrammar.FindStringSubmatch(path); match != nil {
		return match[1]
	}
	return ""
}

// PathVersion returns the version in the path of a manifest, range index or data file, or -1 for any other path.
func PathVersion(path string) int64 {
	return max(leadingNumber(manifestPathGrammar, path), leadingNumber(dataPathGrammar, path))
}

func leadingNumber(grammar *regexp.Regexp, name string) int64 {
	match := grammar.FindStringSubmatch(name)
	if match == nil {
		return -1
	}
	number, _ := strconv.ParseInt(match[1], 10, 64) // the grammar allows only numbers that fit
	return number
}
