package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/internal/files/text"
	"github.com/cistern/cistern/writer"
)

// refusal adds to a refused commit's error how to read the staged write, and the flags that would publish it.
func refusal(ctx context.Context, st store.Store, name string, err error) error {
	return withAdvice(ctx, st, name, aboutTable(name, err))
}

// withAdvice is refusal for an error that already names the table.
func withAdvice(ctx context.Context, st store.Store, name string, err error) error {
	f := &failure{error: err, code: exitRefused}
	refused, canBeWaived := errors.AsType[*writer.RefusedError](err)
	if !canBeWaived {
		f.advice = redoAdvice(ctx, st, name)
		return f
	}
	flags := ""
	if refused.NeedsDiscardNewer {
		flags += " --discard-newer"
	}
	if refused.NeedsForce {
		flags += " --force"
	}
	if refused.NeedsDiscardNewer { // so that the command drops only what is listed below
		flags += fmt.Sprint(" --from ", refused.Version)
	}
	f.advice = stagedAdvice(name, refused.WriteID, flags)
	if refused.NeedsRelease {
		f.advice = slices.Insert(f.advice, 1, releaseAdvice(name))
	}
	if !refused.NeedsDiscardNewer {
		return f
	}
	newer, _, _ := catalog.RowChanges(ctx, st, format.WriteBase(refused.WriteID), refused.Version) // without them, the advice is only less exact
	for _, other := range newer {
		f.advice = append(f.advice, "  which drops "+describeCommit(other))
	}
	return f
}

// redoAdvice is for a conflict that leaves nothing to publish.
func redoAdvice(ctx context.Context, st store.Store, name string) []string {
	advice := []string{"No flag overrides this. If the write is still wanted, run it again."}
	if current, err := catalog.Current(ctx, st); err == nil && current.Held {
		advice = append(advice, releaseAdvice(name))
	}
	return advice
}

func releaseAdvice(name string) string {
	return "To release:     cistern release " + text.ShellWord(name)
}

func stagedAdvice(name, writeID, flags string) []string {
	return []string{
		fmt.Sprintf("To read it:     cistern scan %s --version %s", text.ShellWord(name), writeID),
		fmt.Sprintf("To publish it:  cistern publish %s %s%s", text.ShellWord(name), writeID, flags),
	}
}
