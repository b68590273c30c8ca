package input

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const utf8BOM = "\xef\xbb\xbf"

var hasUTF16BOM = startsWith("\xff\xfe", "\xfe\xff")

// withText lends the file as UTF-8, which the caller must still validate. A byte-order mark overrides --encoding.
func (f *file) withText(pass *pass, use func(io.Reader) error) error {
	return f.withStream(pass, func(rest io.Reader) error {
		start, err := head(rest, len(utf8BOM))
		if err != nil {
			return err
		}
		whole := io.MultiReader(bytes.NewReader(start), rest)
		switch {
		case string(start) == utf8BOM:
			return use(rest)
		case f.settings.encoding == encoding.Nop && !hasUTF16BOM(start): // a transform would copy it, 4 KiB at a time
			return use(whole)
		default:
			return use(transform.NewReader(whole, unicode.BOMOverride(f.settings.encoding.NewDecoder())))
		}
	})
}
