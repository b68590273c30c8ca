package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/remote"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
)

// aboutTable says which table an error is about.
func aboutTable(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case isOnServer(name) && strings.Contains(err.Error(), strings.TrimSuffix(name, "/")):
		return err
	case errors.Is(err, reader.ErrNoTable) && !isOnServer(name):
		return fmt.Errorf("%w in %s: nothing has been committed there", reader.ErrNoTable, name)
	case fromS3(err):
		return err
	default:
		return fmt.Errorf("%s: %w", name, err)
	}
}

// fromS3 reports whether an error is a failed request to S3, which names its own URL.
func fromS3(err error) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && strings.HasPrefix(failed.Path, "s3://")
}

func isDirectory(st store.Store) bool {
	_, ok := st.(store.Dir)
	return ok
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

// withTable lends the table that a verb's first argument names, at its --version if it has one.
func withTable(cmd *cobra.Command, name string, use func(context.Context, *table) error) error {
	st, err := sdk.Store(cmd.Context(), name)
	if err != nil {
		return err
	}
	_, err = withTableIn(cmd, name, st, reader.Options{}, use)
	return err
}

// withReadOnlyTable is withTable for a verb that does not use the store, and so can read from a server.
func withReadOnlyTable(cmd *cobra.Command, name string, use func(context.Context, *table) error) error {
	st, err := storeOrServer(cmd.Context(), name)
	if err == nil {
		_, err = withTableIn(cmd, name, st, reader.Options{}, use)
	}
	return err
}

func isOnServer(name string) bool {
	scheme, _, isURL := strings.Cut(strings.ToLower(name), ":/")
	return isURL && (scheme == "http" || scheme == "https")
}

func storeOrServer(ctx context.Context, name string) (store.Store, error) {
	if isOnServer(name) {
		return remote.New(name, nil, os.Getenv(readTokenVariable), nil)
	}
	return sdk.Store(ctx, name)
}

// withTableIn is withTable for a verb that chooses the tiers. It returns the counters of the closed table.
func withTableIn(cmd *cobra.Command, name string, st store.Store, options reader.Options, use func(context.Context, *table) error) (stats reader.Stats, err error) {
	if options.Version, err = chosenVersion(cmd); err != nil {
		return stats, err
	}
	options.Poll = -1
	handle, err := reader.Open(cmd.Context(), st, &options)
	if err != nil {
		return stats, aboutTable(name, err)
	}
	defer func() {
		closeQuietly(handle)
		stats = handle.Stats()
	}()
	snapshot, err := handle.Snapshot()
	if err != nil {
		return stats, err
	}
	defer closeQuietly(snapshot)
	t := &table{Snapshot: snapshot, name: name, store: st, handle: handle, info: snapshot.Info()}
	for _, name := range t.info.Key {
		t.key = append(t.key, t.info.Columns[slices.IndexFunc(t.info.Columns, func(c schema.Column) bool { return c.Name == name })])
	}
	return stats, use(cmd.Context(), t)
}

// closeQuietly closes what holds nothing that could be lost.
func closeQuietly(c interface{ Close() error }) { _ = c.Close() }

const versionFlag = "version"

func addVersionFlag(cmd *cobra.Command) {
	cmd.Flags().String(versionFlag, "", "read version `V`, a number or a staged write's id, not the current one")
	completeFlag(cmd, versionFlag, completeVersions)
}

// chosenVersion returns a verb's --version, or "" if none was given.
func chosenVersion(cmd *cobra.Command) (string, error) {
	flag := cmd.Flag(versionFlag)
	if flag == nil || !flag.Changed {
		return "", nil
	}
	if flag.Value.String() == "" {
		return "", errs.Invalid("--version is empty: give a number or a staged write's id")
	}
	return flag.Value.String(), nil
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

// versionArg is what a commit is called in an argument.
func versionArg(commit schema.Commit) string {
	if commit.Version == 0 {
		return commit.WriteID
	}
	return strconv.FormatInt(commit.Version, 10)
}

func columnNames(columns []schema.Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}
