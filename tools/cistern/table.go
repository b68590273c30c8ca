package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// A scheme has two letters or more: one is a Windows drive.
var urlStart = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+:/`)

// tableStore returns the store that a TABLE argument names.
func tableStore(name string) (store.Dir, error) {
	if name == "" {
		return "", errs.Invalid("the table's name is empty: give a directory")
	}
	if urlStart.MatchString(name) {
		return "", errs.Invalid("%s is a URL, but a table must be a directory", name)
	}
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		return "", errs.Invalid("%s is a file, but a table is a directory, which 'cistern build' makes", name)
	}
	return store.Dir(name), nil
}

// aboutTable says which table an error is about.
func aboutTable(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, reader.ErrNoTable):
		return fmt.Errorf("%w in %s: nothing has been committed there", reader.ErrNoTable, name)
	default:
		return fmt.Errorf("%s: %w", name, err)
	}
}

// table is one version of a table, which stays the same however long a verb takes.
type table struct {
	*reader.Snapshot
	name   string
	store  store.Store
	handle *reader.Table
	info   schema.Info
	key    []schema.Column
}

// withTable lends the table that a verb's first argument names, at its --version.
func withTable(cmd *cobra.Command, name string, use func(context.Context, *table) error) error {
	dir, err := tableStore(name)
	if err != nil {
		return err
	}
	version := cmd.Flag(versionFlag)
	if version.Changed && version.Value.String() == "" {
		return errs.Invalid("--version is empty: give a number or a staged write's id")
	}
	handle, err := reader.Open(cmd.Context(), dir, &reader.Options{Version: version.Value.String(), Poll: -1})
	if err != nil {
		return aboutTable(name, err)
	}
	defer closeQuietly(handle)
	snapshot, err := handle.Snapshot()
	if err != nil {
		return err
	}
	defer closeQuietly(snapshot)
	t := &table{Snapshot: snapshot, name: name, store: dir, handle: handle, info: snapshot.Info()}
	for _, name := range t.info.Key {
		t.key = append(t.key, t.info.Columns[slices.IndexFunc(t.info.Columns, func(c schema.Column) bool { return c.Name == name })])
	}
	return use(cmd.Context(), t)
}

// closeQuietly closes what holds nothing that could be lost.
func closeQuietly(c interface{ Close() error }) { _ = c.Close() }

const versionFlag = "version"

func addVersionFlag(cmd *cobra.Command) {
	cmd.Flags().String(versionFlag, "", "read version `V`, a number or a staged write's id, not the current one")
	completeFlag(cmd, versionFlag, completeVersions)
}

func addJSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print JSON")
}

// versionName is what a commit is called in a sentence.
func versionName(commit schema.Commit) string {
	if commit.Version == 0 {
		return "staged write " + commit.WriteID
	}
	return fmt.Sprintf("version %d", commit.Version)
}

func columnNames(columns []schema.Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}
