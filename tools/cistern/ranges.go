package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
	"github.com/cistern/cistern/tools/internal/selection"
)

// rangeFlags choose ranges of keys, along with any prefix in a verb's arguments.
type rangeFlags struct {
	prefixFile                 string
	start, after, end, through bound
	spelling                   *text.Spelling
}

// A bound has a value for each of the key columns that follow a prefix, or for the first few. With none it is not given.
type bound struct {
	flag   string
	values []string
}

func addRangeFlags(cmd *cobra.Command) *rangeFlags {
	f := &rangeFlags{}
	flags := cmd.Flags()
	flags.Func("prefixes", "read prefixes from `FILE`, a JSON array to a line; - is standard input", func(name string) error {
		if flags.Changed("prefixes") { // or a delete would succeed, and leave the rows of the earlier file
			return errors.New("it is given twice: join the files into one")
		}
		f.prefixFile = name
		return nil
	})
	f.start.define(flags, "start", "begin at `V`, which is included", &f.after)
	f.after.define(flags, "after", "begin after `V`", &f.start)
	f.end.define(flags, "end", "stop at `V`, which is excluded", &f.through)
	f.through.define(flags, "through", "stop after `V`, which is included", &f.end)
	completeFlag(cmd, "prefixes", completeFiles)
	f.spelling = addKeySpelling(cmd)
	return f
}

// define adds the flag. Its rival bounds the same end of the range.
func (b *bound) define(flags *pflag.FlagSet, name, usage string, rival *bound) {
	b.flag = "--" + name
	flags.Func(name, usage, func(value string) error {
		if len(rival.values) > 0 {
			return fmt.Errorf("%s bounds the same end of the range: drop one", rival.flag)
		}
		b.values = append(b.values, value)
		return nil
	})
}

func (f *rangeFlags) isWholeTable(prefix []string) bool {
	return f.prefixFile == "" && len(prefix)+len(f.start.values)+len(f.after.values)+len(f.end.values)+len(f.through.values) == 0
}

// queries yields the ranges in batches.
func (f *rangeFlags) queries(ctx context.Context, stdin io.Reader, t *table, prefix []string, where []reader.Cond) iter.Seq2[[]reader.Query, error] {
	source := keySource{columns: t.key, prefixes: true, args: prefix, file: f.prefixFile, spelling: *f.spelling}
	return func(yield func([]reader.Query, error) bool) {
		for prefixes, err := range source.batches(ctx, stdin) {
			queries := make([]reader.Query, len(prefixes))
			for i := 0; i < len(prefixes) && err == nil; i++ {
				queries[i], err = f.query(prefixes[i], t.key)
				queries[i].Where = where
			}
			if !yield(queries, err) {
				return
			}
		}
	}
}

func (f *rangeFlags) query(prefix cell.Row, key []schema.Column) (q reader.Query, err error) {
	q.Prefix = selection.AppendValues(nil, prefix, key)
	if q.From, err = f.start.parse(prefix, key, *f.spelling); err != nil {
		return q, err
	}
	if q.After, err = f.after.parse(prefix, key, *f.spelling); err != nil {
		return q, err
	}
	if q.To, err = f.end.parse(prefix, key, *f.spelling); err != nil {
		return q, err
	}
	q.Through, err = f.through.parse(prefix, key, *f.spelling)
	return q, err
}

func (b *bound) parse(prefix cell.Row, key []schema.Column, spelling text.Spelling) (parsed reader.Key, _ error) {
	rest := key[len(prefix):]
	switch {
	case len(b.values) <= len(rest):
	case len(rest) == 0:
		return nil, errs.Invalid("%s bounds the key column after the prefix, but %s is the whole key", b.flag, describeKey(prefix, key))
	default:
		return nil, errs.Invalid("%s is given %d times, and each bounds one more key column, but there is only (%s) to bound",
			b.flag, len(b.values), strings.Join(format.Names(rest), ", "))
	}
	for i, spelled := range b.values {
		value, err := selection.ParseValue(spelled, &rest[i].Type, spelling)
		if err != nil {
			return nil, fmt.Errorf("%s bounds key column %q: %w", b.flag, rest[i].Name, err)
		}
		parsed = append(parsed, value)
	}
	return parsed, nil
}
