package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/schema"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// commitTo makes one commit to the table that a TABLE argument names. An interrupt waits for the outcome.
func commitTo(ctx context.Context, name string, work func(context.Context, store.Store) (schema.Commit, error)) (commit schema.Commit, _ error) {
	st, err := sdk.Store(ctx, name)
	if err != nil {
		return commit, err
	}
	return commitIn(ctx, name, st, work)
}

// commitIn is commitTo for a verb that has opened the store.
func commitIn(ctx context.Context, name string, st store.Store, work func(context.Context, store.Store) (schema.Commit, error)) (commit schema.Commit, _ error) {
	err := interruptibly(ctx, func(ctx context.Context) (err error) {
		if commit, err = work(ctx, st); errors.Is(err, writer.ErrCommitUnknown) {
			err = fmt.Errorf("write %s: %w", commit.WriteID, err)
		}
		return aboutTable(name, err)
	})
	return commit, err
}

// reportCommit prints a commit or a sentence about it. If that fails, the error says that the commit was made.
func (c *console) reportCommit(commit schema.Commit, asJSON bool, sentence string) error {
	return c.reportOutcome(commit, commit, asJSON, sentence)
}

// reportDropping is reportCommit for a commit that may have undone others, which it lists.
func (c *console) reportDropping(ctx context.Context, st store.Store, commit schema.Commit, asJSON bool, sentence string) error {
	dropped, complete, err := admin.Dropped(ctx, st, commit)
	switch {
	case err != nil: // not fatal: the commit has landed
		c.notef("note: cannot list the commits that were dropped: %v", err)
	case !complete:
		c.notef("note: some of the commits that were dropped may have expired, and are not listed")
	}
	summary := struct {
		schema.Commit
		Dropped []schema.Commit `json:"dropped,omitempty"`
	}{commit, dropped}
	err = c.reportOutcome(commit, summary, asJSON, sentence)
	if !asJSON {
		for _, other := range dropped {
			c.printf("Dropped %s", describeCommit(other))
		}
	}
	return err
}

// reportOutcome is reportCommit for a verb whose JSON has more than the commit.
func (c *console) reportOutcome(commit schema.Commit, summary any, asJSON bool, sentence string) (err error) {
	if asJSON {
		err = c.printJSON(summary)
	} else {
		c.printf("%s", sentence)
		err = c.stdout.err
	}
	if err != nil && !commit.Unchanged {
		return fmt.Errorf("version %d is committed, but cannot be reported: %w", commit.Version, err)
	}
	return err
}
