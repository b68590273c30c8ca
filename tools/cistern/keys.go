package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/iox"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/output"
	"github.com/cistern/cistern/tools/internal/files/text"
	"github.com/cistern/cistern/tools/internal/selection"
)

// keysPerBatch of a file are looked up together, since they then share their round trips to the store.
const keysPerBatch = 16 << 10

// keySource is where a verb's keys or prefixes come from: one from its arguments, or many from a file.
type keySource struct {
	columns  []schema.Column // the table's key
	prefixes bool            // fewer values than columns will do
	args     []string
	file     string
	spelling text.Spelling
}

// batches yields the keys in order, each batch lent until the next. An error is the last thing yielded.
func (s keySource) batches(ctx context.Context, stdin io.Reader) iter.Seq2[[]cell.Row, error] {
	return func(yield func([]cell.Row, error) bool) {
		switch {
		case s.file == "":
			key, err := s.parseArgs()
			yield([]cell.Row{key}, err)
		case len(s.args) > 0:
			yield(nil, errs.Invalid("both %q and the file %s give keys: drop one", s.args[0], s.file))
		case s.file == "-":
			s.readLines(iox.UntilDone(ctx, stdin), "standard input", yield)
		default:
			file, err := os.Open(s.file)
			if err != nil {
				yield(nil, errs.Invalid("%w", err))
				return
			}
			defer closeQuietly(file)
			s.readLines(file, s.file, yield)
		}
	}
}

func (s keySource) readLines(r io.Reader, name string, yield func([]cell.Row, error) bool) {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	parser := lineParser{keySource: s, values: text.Parser{Spelling: s.spelling}}
	var keys []cell.Row
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		key, err := parser.parse(line)
		if err != nil {
			yield(nil, fmt.Errorf("%s line %d: %w", name, number, err))
			return
		}
		keys = append(keys, key)
		if len(keys) < keysPerBatch {
			continue
		}
		if !yield(keys, nil) {
			return
		}
		keys = keys[:0]
		parser.reset()
	}
	if err := lines.Err(); err != nil {
		yield(nil, errs.Invalid("%s line %d: %w", name, number, err))
	} else if len(keys) > 0 {
		yield(keys, nil)
	}
}

func (s keySource) parseArgs() (cell.Row, error) {
	if err := s.checkLength(len(s.args)); err != nil {
		return nil, err
	}
	key := make(cell.Row, len(s.args))
	return key, selection.ParseKey(key, s.columns, func(i int, t *schema.Type) (cell.Cell, error) { return s.spelling.Parse(s.args[i], t) })
}

func (s keySource) checkLength(given int) error {
	if given == len(s.columns) || given < len(s.columns) && s.prefixes {
		return nil
	}
	var fix string
	switch {
	case given > 0 && given < len(s.columns):
		fix = "; 'cistern scan' reads the rows that start with a prefix"
	case s.file == "" && s.prefixes:
		fix = "; --prefixes FILE takes many prefixes"
	case s.file == "":
		fix = "; --keys FILE takes many keys"
	}
	return errs.Invalid("%s given, but the key is (%s)%s", count(given, "value"), s.names(), fix)
}

func (s keySource) names() string { return strings.Join(format.Names(s.columns), ", ") }

// describeKey spells a key for people: edge_id=42, name=Main.
func describeKey(key cell.Row, columns []schema.Column) string {
	parts := make([]string, len(key))
	for i := range key {
		parts[i] = columns[i].Name + "=" + output.Display(&key[i], &columns[i].Type)
	}
	return strings.Join(parts, ", ")
}

// keyAsJSON spells a key as a JSON array.
func keyAsJSON(key reader.Key, columns []schema.Column) (array []byte, err error) {
	array = append(make([]byte, 0, 64), '[')
	for i, value := range key {
		if i > 0 {
			array = append(array, ',')
		}
		if array, err = output.AppendJSON(array, new(selection.Cell(value, &columns[i].Type)), &columns[i].Type); err != nil {
			return nil, err
		}
	}
	return append(array, ']'), nil
}
