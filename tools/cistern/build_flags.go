package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

func (b *build) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	w := &b.writer
	flags.StringVar(&b.to, "to", "", "the `TABLE` to write: a directory or s3://BUCKET/PREFIX, which need not exist")
	flags.StringSliceVar(&w.Key, "key", nil, "the columns `A,B` that identify a row, in the order to sort by (default the table's)")
	flags.BoolVar(&w.Incremental, "incremental", false, "compare the rows with the table's, and write only the difference")
	b.addAppendFlags(cmd)
	flags.StringSliceVar(&w.PartitionKey, "partition-key", nil, "the first key columns `A,B`, which choose a partition (default the table's, or the first)")
	addChoice(cmd, &w.Partitioner, schema.Range, "partitioner", "partition by `RULE`: %s (default the table's, or range)", "range", "hash", "rdd-hash")
	flags.IntVar(&w.Partitions, "partitions", 0, "make `N` partitions (default one for each 128MiB)")
	addChoice(cmd, &w.OnDuplicate, writer.Fail, "on-duplicate", "settle a repeated key by `RULE`: %s (default error)", duplicateChoices[:]...)
	addChoice(cmd, &w.Compression, schema.None, "compression", "compress blocks with `CODEC`: %s (default the table's, or none)", "none", "zstd")
	flags.Func("block-size", "fill blocks to `SIZE` (default the table's, or 16KiB)", sizeInto(&w.BlockSize))
	flags.Func("memory", "sort within `SIZE`, and spill the rest (default 1GiB)", sizeInto(&w.Memory))
	addTempDirFlag(cmd, &w.TempDir)
	flags.Func("meta", "record `K=V` with the commit; may be repeated", propertyInto(&w.Metadata))
	flags.Func("edition", "name the rebuild for its run, as `NAME`, so that a group of tables can switch together", func(s string) error {
		w.Edition = s
		return format.CheckEdition(s)
	})
	addExpectFlag(cmd, &w.Expect)
	flags.BoolVar(&w.NoPublish, "no-publish", false, "leave the write staged, for 'cistern publish'")
	addForceFlag(cmd, &w.Force)
	b.asJSON = addJSONFlag(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	completeFlag(cmd, "to", completeTableName)
	b.addInputFlags(cmd)
}

func (b *build) addInputFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	in := &b.input
	flags.StringSliceVar(&in.Columns, "columns", nil, "read only the columns `A,B`, in that order (default all)")
	flags.Func("type", "give a column a type, as `COL=TYPE`; may be repeated", b.addType)
	flags.StringVar(&in.RowNumber, "row-number", "", "add a column `COL` that counts rows from 1, for data with no key")
	flags.StringVar(&in.Format, "input-format", "", "read as `F`: csv, tsv, jsonl, parquet or arrow (default detected)")
	flags.StringVar(&in.Encoding, "encoding", "", "decode text as `NAME`, such as windows-1252 (default UTF-8)")
	flags.StringVar(&in.Delimiter, "delimiter", "", "split CSV at `CHAR`, or at tab (default detected)")
	flags.StringVar(&in.Quoting, "quoting", "", "read CSV in `STYLE`: double, backslash (Spark), copy (PostgreSQL) or none (default double)")
	flags.StringArrayVar(&in.Nulls, "null", nil, "read `TEXT` with no quotes as a null, such as NA; may be repeated")
	flags.StringArrayVar(&in.SkipLines, "skip-line", nil, "leave out line `[FILE:]N` of CSV, such as one of units; may be repeated")
	flags.IntVar(&in.HeaderLine, "header-line", 0, "take CSV column names from line `N` (default detected)")
	flags.StringSliceVar(&in.Names, "names", nil, "name the columns `A,B` of CSV that has no header")
	addSpellingFlags(cmd, in)
	completeChoices(cmd, "input-format", "csv", "tsv", "jsonl", "parquet", "arrow")
	completeChoices(cmd, "quoting", "double", "backslash", "copy", "none")
	completeFlag(cmd, "columns", b.completeInputColumns)
	completeFlag(cmd, "type", completeType)
}

var duplicateChoices = [...]string{writer.Fail: "error", writer.KeepFirst: "first", writer.KeepLast: "last"}

func propertyInto(properties *map[string]string) func(string) error {
	return func(s string) error {
		name, value, ok := strings.Cut(s, "=")
		if !ok || name == "" {
			return errors.New("write K=V")
		}
		return putOnce(properties, name, value)
	}
}

func addExpectFlag(cmd *cobra.Command, expected *map[string]string) {
	cmd.Flags().Func("expect", "refuse unless the table's metadata has `K=V`; may be repeated", propertyInto(expected))
}

// addType splits at the first = that a type follows: a column's name may hold one, and so may a field's.
func (b *build) addType(s string) error {
	err := errors.New("write COL=TYPE, such as price=decimal(9,2)")
	for at, r := range s {
		if r != '=' {
			continue
		}
		var t schema.Type
		if t, err = schema.ParseType(s[at+1:]); err == nil {
			return putOnce(&b.input.Types, s[:at], t)
		}
	}
	return err
}

func putOnce[V any](m *map[string]V, name string, value V) error {
	if _, taken := (*m)[name]; taken {
		return fmt.Errorf("%q is given twice", name)
	}
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[name] = value
	return nil
}
