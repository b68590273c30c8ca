package input

import (
	"bytes"
	"slices"

	"github.com/cistern/cistern/internal/errs"
)

const (
	recompress = "write it with no compression, or with gzip, zstd or bzip2"
	convert    = "write it as Parquet"
)

// unreadable are the formats that are named when they are refused. Some have no magic, and only an extension.
var unreadable = []struct {
	matches   func(start []byte) bool
	extension string
	problem   string
}{
	{startsWith("PK\x03\x04"), ".zip", "is a zip archive or a spreadsheet: unpack it, or save it as CSV"},
	{startsWith("\xd0\xcf\x11\xe0"), ".xls", "is a spreadsheet: save it as CSV"},
	{startsWith("7z\xbc\xaf"), ".7z", "is a 7z archive: unpack it"},
	{isTar, ".tar", "is a tar archive: unpack it"},
	{startsWith("\xfd7zXZ"), ".xz", "is compressed with xz: pipe it in through xz -dc"},
	{startsWith("\x04\x22\x4d\x18"), ".lz4", "is compressed with LZ4: " + recompress},
	{startsWith("\xff\x06\x00\x00sNaPpY", "\x82SNAPPY"), ".snappy", "is compressed with Snappy: " + recompress},
	{startsWith("\x78\x01", "\x78\x5e", "\x78\x9c", "\x78\xda"), ".deflate", "is compressed with deflate (zlib): " + recompress},
	{startsWith("\x89LZO"), ".lzo", "is compressed with LZO: " + recompress},
	{startsWith(), ".br", "is compressed with Brotli: pipe it in through brotli -dc"},
	{startsWith("PARE"), ".encrypted", "is encrypted Parquet: decrypt it first"},
	{startsWith("ORC"), ".orc", "is ORC: " + convert},
	{startsWith("Obj\x01"), ".avro", "is Avro: " + convert},
	{startsWith("FEA1"), ".fea", "is Feather version 1: write it as version 2, which is Arrow IPC"},
	{startsWith("\x89HDF"), ".h5", "is HDF5: " + convert},
	{startsWith("\x80\x04\x95", "\x80\x05\x95"), ".pkl", "is a Python pickle: " + convert},
	{startsWith("SQLite format 3\x00"), ".sqlite", "is a SQLite database: export its rows as Parquet or CSV"},
}

func isTar(start []byte) bool {
	const magicOffset = 257
	return len(start) > magicOffset && bytes.HasPrefix(start[magicOffset:], []byte("ustar"))
}

// checkReadable refuses a file whose start shows a format that cannot be read.
func (f *file) checkReadable(start []byte) error {
	// A header may start with ORCID or PARENT. But Snappy leaves short text almost as it is.
	if isText(start) && extension(f.name) != ".snappy" {
		return nil
	}
	for _, format := range unreadable {
		if format.matches(start) || format.extension == extension(f.name) {
			return errs.Invalid("%s %s", f.name, format.problem)
		}
	}
	return nil
}

// isText reports whether the start of a file has no control codes but tabs and line ends.
func isText(start []byte) bool {
	return !slices.ContainsFunc(start, func(b byte) bool { return b < '\t' || b > '\r' && b < ' ' })
}
