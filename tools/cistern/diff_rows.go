package main

import (
	"bufio"
	"cmp"
	"context"
	"iter"

	"github.com/dustin/go-humanize"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/internal/files/output"
)

type rowChanges = iter.Seq2[admin.RowChange, error]

// diffRows lists the keys that differ between the two sides of d, whatever has been committed since.
func diffRows(ctx context.Context, c *console, name string, st store.Store, d *admin.Difference, asJSON bool) error {
	to, err := catalog.Resolve(ctx, st, d.To.Name())
	if err != nil {
		return aboutTable(name, err)
	}
	tally := map[admin.ChangeKind]int64{}
	changes := func(yield func(admin.RowChange, error) bool) {
		for change, err := range admin.DiffRows(ctx, st, d.From.Name(), d.To.Name()) {
			tally[change.Kind]++
			if !yield(change, aboutTable(name, err)) {
				return
			}
		}
	}
	show := listChanges
	if asJSON || terminalWidth(c.stdout.to) == 0 {
		show = printChangesAsJSON
	}
	if err := show(c, to.Schema.Key, changes); err != nil {
		return err
	}
	c.notef("From %s to %s: %s added, %s changed, %s removed.", versionName(d.From), versionName(d.To),
		count(tally[admin.Added], "row"), humanize.Comma(tally[admin.Changed]), humanize.Comma(tally[admin.Removed]))
	return nil
}

func printChangesAsJSON(c *console, key []schema.Column, changes rowChanges) error {
	out := bufio.NewWriterSize(c.stdout, 64<<10)
	for change, err := range changes {
		var values []byte
		if err == nil {
			values, err = keyAsJSON(change.Key, key)
		}
		if err == nil {
			line := append(out.AvailableBuffer(), `{"change":"`...)
			line = append(line, change.Kind...)
			line = append(line, `","key":`...)
			line = append(line, output.Printable(string(values))...)
			_, err = out.Write(append(line, "}\n"...))
		}
		if err != nil {
			return cmp.Or(err, out.Flush())
		}
	}
	return out.Flush()
}

func listChanges(c *console, key []schema.Column, changes rowChanges) error {
	listing, err := c.newListing(append([]schema.Column{listed("change", schema.String)}, key...))
	if err != nil {
		return err
	}
	for change, err := range changes {
		if err == nil {
			err = listing.add(append([]any{string(change.Kind)}, change.Key...)...)
		}
		if err != nil {
			return listing.Abandon(err)
		}
	}
	return listing.Close()
}
