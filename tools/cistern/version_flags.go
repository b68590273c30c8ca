package main

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

const versionFlag = "version"

func addVersionFlag(cmd *cobra.Command) {
	cmd.Flags().String(versionFlag, "", "read version `V`, a number, edition=NAME or a staged write's id, not the current one")
	completeFlag(cmd, versionFlag, completeVersions)
}

// chosenVersion returns a verb's --version, or "" if none was given.
func chosenVersion(cmd *cobra.Command) (string, error) {
	flag := cmd.Flag(versionFlag)
	if flag == nil || !flag.Changed {
		return "", nil
	}
	if flag.Value.String() == "" {
		return "", errs.Invalid("--version is empty: give a number, edition=NAME or a staged write's id")
	}
	return flag.Value.String(), nil
}

// committedVersion is a version's number or its edition, or neither if its flag was not given.
type committedVersion struct {
	number  int64
	edition string
}

// addCommittedVersionFlag refuses 0, which the options would take for no version at all.
func addCommittedVersionFlag(cmd *cobra.Command, flag, usage string) *committedVersion {
	version := new(committedVersion)
	cmd.Flags().Func(flag, usage+", a number or edition=NAME", func(s string) error {
		if edition, ok := strings.CutPrefix(s, catalog.EditionPrefix); ok {
			*version = committedVersion{edition: edition}
			return format.CheckEdition(edition)
		}
		number, err := strconv.ParseInt(s, 10, 64)
		if err != nil || number < 1 {
			return errors.New("write a version's number or edition=NAME, as 'cistern versions' lists them")
		}
		*version = committedVersion{number: number}
		return nil
	})
	completeFlag(cmd, flag, completeCommittedVersions)
	return version
}

// resolve returns the version's number, or 0 if none was given.
func (v committedVersion) resolve(ctx context.Context, st store.Store) (int64, error) {
	if v.edition == "" {
		return v.number, nil
	}
	version, err := catalog.Resolve(ctx, st, catalog.EditionPrefix+v.edition)
	if err != nil {
		return 0, err
	}
	return version.Version, nil
}
