// Package load reads users' files through the command line, which knows Parquet, JSON and the many ways to save a CSV.
package load

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

// RowNumber is the key column that Table adds. It counts the file's rows from 1.
const RowNumber = "input_row"

// Options say what a file must hold.
type Options struct {
	Types  []string // as "length=float64"; the file must have these columns, in any letter case
	Select []string // the columns of rows that are []any or maps
	Flags  []string // for `cistern build`, such as "--date-order=dmy"
}

// Table builds a table in dir from a file, with the `cistern` on PATH.
func Table(ctx context.Context, path, dir string, options Options) error {
	args := append([]string{"build", "--to", dir, "--row-number", RowNumber, "--key", RowNumber}, options.Flags...)
	for _, columnType := range options.Types {
		args = append(args, "--type", columnType)
	}
	output, err := exec.CommandContext(ctx, "cistern", append(args, "--", path)...).CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		return fmt.Errorf("reading %s:\n%s", path, strings.TrimSpace(string(output)))
	}
	return err
}

// Rows returns a file's rows, in its order.
func Rows[R any](ctx context.Context, path string, options Options) ([]R, error) {
	dir, err := os.MkdirTemp("", "cistern-load-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := Table(ctx, path, dir, options); err != nil {
		return nil, err
	}
	table, err := reader.Open(ctx, store.Dir(dir), nil)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	bound, err := reader.Bind[int64, R](table, options.Select...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var rows []R
	for row, err := range bound.Scan(ctx, reader.Query{}) {
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		rows = append(rows, row)
	}
	return rows, nil
}
