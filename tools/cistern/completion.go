package main

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/schema"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/internal/files/input"
	"github.com/cistern/cistern/tools/internal/files/output"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// Shell completion has nowhere to show an error, so on any error it suggests nothing.

// completionTimeout is how long a store may keep the user's shell waiting.
const completionTimeout = 2 * time.Second

func isCompletion(args []string) bool {
	return len(args) > 0 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd)
}

const (
	wholeWord = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	partWord  = wholeWord | cobra.ShellCompDirectiveNoSpace
)

var (
	completeFiles   = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	completeFolders = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
)

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
}

func completeChoices(cmd *cobra.Command, flag string, choices ...string) {
	completeFlag(cmd, flag, cobra.FixedCompletions(choices, wholeWord))
}

func completeTable(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return completeTableName(cmd, args, typed)
	}
	return nil, wholeWord
}

func completeTableName(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	if urlStart.MatchString(typed) {
		return nil, wholeWord
	}
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func completeFileName(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	if urlStart.MatchString(typed) {
		return nil, wholeWord
	}
	return nil, cobra.ShellCompDirectiveDefault
}

func completePublish(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) != 1 {
		return completeTable(cmd, args, typed)
	}
	return suggestCommits(commitsOf(cmd.Context(), args, admin.Staged)), wholeWord
}

func completeVersions(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	committed, _ := completeCommittedVersions(cmd, args, typed)
	return append(committed, suggestCommits(commitsOf(cmd.Context(), args, admin.Staged))...), wholeWord
}

func completeCommittedVersions(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	history := commitsOf(cmd.Context(), args, admin.History)
	return append(suggestCommits(history), suggestEditions(history)...), wholeWord
}

func completeDiff(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) != 1 && len(args) != 2 {
		return completeTable(cmd, args, typed)
	}
	return completeVersions(cmd, args, typed)
}

func commitsOf(ctx context.Context, args []string, list func(context.Context, store.Store) ([]schema.Commit, error)) []schema.Commit {
	if len(args) == 0 {
		return nil
	}
	st, err := sdk.Store(ctx, args[0])
	if err != nil {
		return nil
	}
	commits, _ := list(ctx, st)
	return commits
}

// suggestEditions leaves out a name that a shell would not take as one plain word.
func suggestEditions(history []schema.Commit) (words []string) {
	seen := map[string]bool{"": true}
	for _, commit := range history {
		if !seen[commit.Edition] && text.ShellWord(commit.Edition) == commit.Edition {
			words = append(words, catalog.EditionPrefix+commit.Edition)
		}
		seen[commit.Edition] = true
	}
	return words
}

func suggestCommits(commits []schema.Commit) (words []string) {
	for _, commit := range commits {
		words = append(words, cobra.CompletionWithDesc(commit.Name(), commit.Time.Format(time.RFC3339)+", "+contents(commit)))
	}
	return words
}

func completeColumn(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	return suggestColumns(cmd, args, ""), wholeWord
}

func completeCondition(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	return suggestColumns(cmd, args, ""), partWord
}

func completeColumnList(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return suggestColumns(cmd, args, listSoFar(typed)), partWord
}

func listSoFar(typed string) string { return typed[:strings.LastIndexByte(typed, ',')+1] }

func suggestColumns(cmd *cobra.Command, args []string, list string) (words []string) {
	if len(args) == 0 {
		return nil
	}
	_ = withReadOnlyTable(cmd, args[0], func(_ context.Context, t *table) error {
		words = nextColumns(t.info.Columns, list)
		return nil
	})
	return words
}

// nextColumns offers each column that can follow a list of others, which is empty or ends with a comma.
func nextColumns(columns []schema.Column, list string) (words []string) {
	taken := strings.Split(list, ",")
	for _, column := range columns {
		if !slices.Contains(taken, column.Name) && output.Printable(column.Name) == column.Name {
			words = append(words, cobra.CompletionWithDesc(list+column.Name, column.Type.Kind.String()))
		}
	}
	return words
}

func (b *build) completeInputColumns(cmd *cobra.Command, paths []string, typed string) ([]string, cobra.ShellCompDirective) {
	isPipe := func(path string) bool { // which reading would empty
		info, err := os.Stat(path)
		return path == "-" || err == nil && !info.IsDir() && !info.Mode().IsRegular()
	}
	if slices.ContainsFunc(paths, isPipe) {
		return nil, partWord
	}
	options := b.input
	options.Columns = nil
	source, err := input.Open(cmd.Context(), paths, options)
	if err != nil {
		return nil, partWord
	}
	defer closeQuietly(source)
	return nextColumns(source.Columns(), listSoFar(typed)), partWord
}

func completeType(_ *cobra.Command, _ []string, typed string) (words []string, _ cobra.ShellCompDirective) {
	if column, _, ok := strings.Cut(typed, "="); ok {
		for kind := schema.Bool; kind < schema.Decimal; kind++ {
			words = append(words, column+"="+kind.String())
		}
	}
	return words, wholeWord
}
