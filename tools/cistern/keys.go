package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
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

// The keys of a file are looked up in batches, since a whole batch shares its round trips to the store.
const (
	leastBatch = 256
	mostBatch  = 16 << 10
	batchBytes = 8 << 20
)

// keySource is where a verb's keys or prefixes come from: one from its arguments, or many from a file.
type keySource struct {
	columns  []schema.Column // the table's key
	prefixes bool            // fewer values than columns will do
	batch    int             // how many of a file's are yielded at a time
	args     []string
	file     string
	spelling text.Spelling
}

// batches yields the keys in order, each batch lent until the next. An error is the last thing yielded.
func (s keySource) batches(ctx context.Context, stdin io.Reader) iter.Seq2[[]reader.Key, error] {
	return func(yield func([]reader.Key, error) bool) {
		switch {
		case s.file == "":
			key, err := s.parseArgs()
			yield([]reader.Key{key}, err)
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

func (s keySource) readLines(r io.Reader, name string, yield func([]reader.Key, error) bool) {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	var batch []reader.Key
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		key, err := s.parseLine(line)
		if err != nil {
			yield(nil, fmt.Errorf("%s line %d: %w", name, number, err))
			return
		}
		if batch = append(batch, key); len(batch) == s.batch {
			if !yield(batch, nil) {
				return
			}
			batch = batch[:0]
		}
	}
	if err := lines.Err(); err != nil {
		yield(nil, errs.Invalid("%s line %d: %w", name, number, err))
	} else if len(batch) > 0 {
		yield(batch, nil)
	}
}

func (s keySource) parseArgs() (reader.Key, error) {
	return s.parse(len(s.args), func(i int, t *schema.Type) (cell.Cell, error) { return s.spelling.Parse(s.args[i], t) })
}

func (s keySource) parseLine(line []byte) (reader.Key, error) {
	var values []json.RawMessage
	if err := json.Unmarshal(line, &values); err != nil || values == nil {
		return nil, errs.Invalid("%s is not a JSON array: write [%s] on each line", text.Quote(line), s.names())
	}
	return s.parse(len(values), func(i int, t *schema.Type) (cell.Cell, error) { return s.spelling.ParseJSON(values[i], t) })
}

func (s keySource) parse(given int, value func(int, *schema.Type) (cell.Cell, error)) (reader.Key, error) {
	if given > len(s.columns) || given < len(s.columns) && !s.prefixes {
		return nil, s.wrongLength(given)
	}
	key := make(cell.Row, given)
	if err := selection.ParseKey(key, s.columns, value); err != nil {
		return nil, err
	}
	return selection.AppendValues(make(reader.Key, 0, given), key, s.columns), nil
}

func (s keySource) wrongLength(given int) error {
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
func describeKey(key reader.Key, columns []schema.Column) string {
	parts := make([]string, len(key))
	for i, value := range key {
		parts[i] = columns[i].Name + "=" + output.Display(new(selection.Cell(value, &columns[i].Type)), &columns[i].Type)
	}
	return strings.Join(parts, ", ")
}

// parseValue reads a value on the command line as the Go value that package reader takes.
func parseValue(s string, t *schema.Type, spelling text.Spelling) (any, error) {
	parsed, err := spelling.Parse(s, t)
	if err != nil {
		return nil, err
	}
	return cell.Value(&parsed, t), nil
}
