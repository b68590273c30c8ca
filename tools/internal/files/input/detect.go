package input

import (
	"bytes"
	"context"
	"io"

	"github.com/cistern/cistern/internal/errs"
)

const sniffSize = 512

// detect returns the file's format, or "" if it is empty. Parquet and Arrow are left decompressed.
func (f *file) detect(ctx context.Context) (name string, err error) {
	var start []byte
	sniff := func(r io.Reader) (err error) {
		start, err = head(r, sniffSize)
		return err
	}
	pass := quietPass(ctx)
	if err := f.withStream(pass, sniff); err != nil {
		return "", err
	}
	f.codec = codecOf(start)
	if f.codec != nil {
		if err := f.withStream(pass, sniff); err != nil {
			return "", err
		}
	}
	if inner := codecOf(start); inner != nil {
		return "", errs.Invalid("%s is compressed twice, with %s within %s: unpack it once", f.name, inner.name, f.codec.name)
	}
	name = f.settings.Format
	if name == "" {
		if name, err = f.formatOf(start); err != nil {
			return "", err
		}
	}
	switch {
	case f.codec != nil && (name == formatParquet || name == formatArrow):
		f.expectAll()
		return name, f.withStream(pass, func(r io.Reader) error { return f.spoolFrom(ctx, r) })
	case name != "":
		return name, nil
	}
	if err := f.withText(pass, sniff); err != nil || len(start) == 0 {
		return "", err
	}
	start = bytes.TrimLeft(start, "[ \t\r\n")
	if bytes.HasPrefix(start, []byte("{")) {
		return formatJSON, nil
	}
	return formatCSV, nil
}

var formatsByExtension = map[string]string{
	".csv": formatCSV, ".tsv": formatTSV, ".tab": formatTSV,
	".jsonl": formatJSON, ".ndjson": formatJSON, ".json": formatJSON,
	".parquet": formatParquet, ".arrow": formatArrow, ".arrows": formatArrow, ".feather": formatArrow,
}

// formatOf goes by magic bytes, then by name. It returns "" if neither tells.
func (f *file) formatOf(start []byte) (string, error) {
	switch {
	case bytes.HasPrefix(start, []byte("PAR1")) && !isText(start):
		return formatParquet, nil
	case bytes.HasPrefix(start, []byte(arrowFileMagic)), bytes.HasPrefix(start, []byte(arrowStreamMagic)):
		return formatArrow, nil
	}
	return formatsByExtension[extension(f.name)], f.checkReadable(start)
}

func newFormat(name string, f *file) format {
	switch name {
	case formatParquet:
		return &batchFormat{file: f, title: "Parquet", open: f.openParquet}
	case formatArrow:
		return &batchFormat{file: f, title: "Arrow IPC", open: f.openIPC}
	case formatJSON:
		return &jsonFormat{file: f}
	default:
		return &csvFormat{file: f, preferTabs: name == formatTSV || f.settings.Quoting == quotingCopy}
	}
}
