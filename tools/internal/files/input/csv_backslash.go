package input

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// backslashes gathers evidence that a file read as RFC 4180 really uses backslash escapes: Spark's, inside quotes, or
// those of COPY text, outside. Both writers escape every backslash, so a lone one rules that writer out.
type backslashes struct {
	spark, copied       text.Place // of the first value that the writer would have escaped so
	notSpark, notCopied bool
}

func (b *backslashes) observe(s *csvScanner) {
	hasBackslash := bytes.IndexByte(s.raw, '\\') >= 0
	for _, field := range s.record() {
		switch {
		case !hasBackslash && !field.rewritten: // nor has it a doubled quote
		case field.quoted:
			b.observeQuoted(s.text(field), s.at)
		default:
			b.observeBare(s.text(field), s.at)
		}
	}
}

// add takes in the evidence of later rows, whose lines are out by a shift.
func (b *backslashes) add(later backslashes, shift int64) {
	shifted := func(at text.Place) text.Place {
		if at.Line > 0 {
			at.Line += shift
		}
		return at
	}
	b.spark = cmp.Or(b.spark, shifted(later.spark))
	b.copied = cmp.Or(b.copied, shifted(later.copied))
	b.notSpark = b.notSpark || later.notSpark
	b.notCopied = b.notCopied || later.notCopied
}

func (b *backslashes) observeQuoted(value []byte, at text.Place) {
	for !b.notSpark {
		special := bytes.IndexAny(value, `\"`)
		if special < 0 {
			return
		}
		rest := value[special+1:]
		// A backslash at the end came before the closing quote.
		b.notSpark = value[special] == '"' || len(rest) > 0 && rest[0] != '\\' && rest[0] != '"'
		b.spark = cmp.Or(b.spark, at)
		value = rest[min(1, len(rest)):]
	}
}

func (b *backslashes) observeBare(value []byte, at text.Place) {
	for !b.notCopied && string(value) != text.CopyNull {
		_, rest, found := bytes.Cut(value, []byte{'\\'})
		if !found {
			return
		}
		b.notCopied = len(rest) == 0 || strings.IndexByte(copyLetters+"0", rest[0]) < 0 // MySQL writes \0
		b.copied = cmp.Or(b.copied, at)
		value = rest[min(1, len(rest)):]
	}
}

// check refuses a file that can be read two ways.
func (b *backslashes) check(delimiter byte) error {
	switch {
	case b.spark.Line > 0 && !b.notSpark:
		return errs.Invalid("%s has a backslash within quotes that may be an escape: pass --quoting backslash if Spark wrote "+
			"the file, or --quoting double to keep every backslash", b.spark)
	case b.copied.Line > 0 && !b.notCopied && (delimiter == '\t' || delimiter == '|'):
		return errs.Invalid("%s has a backslash that may be an escape: pass --quoting copy if PostgreSQL's COPY or MySQL wrote "+
			"the file, or --quoting double to keep every backslash", b.copied)
	default:
		return nil
	}
}
