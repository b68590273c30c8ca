package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// rangeFlags choose ranges of keys, along with any prefix in a verb's arguments.
type rangeFlags struct {
	prefixFile string
	start, end *string // nil if not given, since the empty string is a bound too
	spelling   *text.Spelling
}

func addRangeFlags(cmd *cobra.Command) *rangeFlags {
	f, flags := &rangeFlags{}, cmd.Flags()
	flags.Func("prefixes", "read prefixes from `FILE`, a JSON array to a line; - is standard input", func(name string) error {
		if flags.Changed("prefixes") { // or a delete would succeed, and leave the rows of the earlier file
			return errors.New("it is given twice: join the files into one")
		}
		f.prefixFile = name
		return nil
	})
	flags.Func("start", "begin at `V`, which is included", func(v string) error { f.start = &v; return nil })
	flags.Func("end", "stop at `V`, which is excluded", func(v string) error { f.end = &v; return nil })
	completeFlag(cmd, "prefixes", completeFiles)
	f.spelling = addKeySpelling(cmd)
	return f
}

func (f *rangeFlags) isWholeTable(prefix []string) bool {
	return len(prefix) == 0 && f.prefixFile == "" && f.start == nil && f.end == nil
}

// queries yields the ranges in batches.
func (f *rangeFlags) queries(ctx context.Context, stdin io.Reader, t *table, prefix []string, where []reader.Cond) iter.Seq2[[]reader.Query, error] {
	source := keySource{columns: t.key, prefixes: true, batch: mostBatch, args: prefix, file: f.prefixFile, spelling: *f.spelling}
	return func(yield func([]reader.Query, error) bool) {
		for prefixes, err := range source.batches(ctx, stdin) {
			queries := make([]reader.Query, len(prefixes))
			for i := 0; i < len(prefixes) && err == nil; i++ {
				q := &queries[i]
				q.Prefix, q.Where = prefixes[i], where
				if q.From, err = f.parseBound(t, q.Prefix, "--start", f.start); err == nil {
					q.To, err = f.parseBound(t, q.Prefix, "--end", f.end)
				}
			}
			if !yield(queries, err) {
				return
			}
		}
	}
}

func (f *rangeFlags) parseBound(t *table, prefix reader.Key, flag string, bound *string) (reader.Key, error) {
	if bound == nil {
		return nil, nil
	}
	if len(prefix) == len(t.key) {
		return nil, errs.Invalid("%s bounds the key column after the prefix, but %s is the whole key", flag, describeKey(prefix, t.key))
	}
	column := &t.key[len(prefix)]
	value, err := parseValue(*bound, &column.Type, *f.spelling)
	if err != nil {
		return nil, fmt.Errorf("%s bounds key column %q: %w", flag, column.Name, err)
	}
	return reader.Key{value}, nil
}
