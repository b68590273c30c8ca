package bridge

import (
	"context"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/iox"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
)

// onTable reads a URL and options, and replies with what a function makes of them.
func onTable[O any](ctx context.Context, r *request, do func(store.Store, *O) (any, error)) error {
	url := r.text()
	options := new(O)
	r.options(options)
	if r.err != nil {
		return r.err
	}
	st, err := cistern.Store(ctx, url)
	if err != nil {
		return err
	}
	return aboutTable(url, r.describe(do(st, options)))
}

type noOptions struct{}

type deleteOptions struct {
	Expect map[string]string `json:"expect"`
	DryRun bool              `json:"dry_run"`
}

// deleteRows replies with a commit. That of a dry run is the current one, with the count as its Written.
func deleteRows(ctx context.Context, r *request) error {
	queries := r.queries()
	return onTable(ctx, r, func(st store.Store, o *deleteOptions) (any, error) {
		if len(queries) > 0 && !o.DryRun {
			return admin.DeleteExpecting(ctx, st, o.Expect, queries...)
		}
		current, err := catalog.Current(ctx, st)
		if err != nil {
			return nil, err
		}
		if err := current.CheckExpected(o.Expect); err != nil {
			return nil, err
		}
		commit := current.AsFound().Commit()
		if len(queries) > 0 {
			commit.Written, err = admin.DryDelete(ctx, st, queries...)
		}
		return commit, err
	})
}

type publishOptions struct {
	WriteID      string `json:"write_id"`
	Force        bool   `json:"force"`
	DiscardNewer bool   `json:"discard_newer"`
	Base         int64  `json:"base"`
}

func publish(ctx context.Context, r *request) error {
	return onTable(ctx, r, func(st store.Store, o *publishOptions) (any, error) {
		return admin.Publish(ctx, st, o.WriteID, &admin.PublishOptions{Force: o.Force, DiscardNewer: o.DiscardNewer, From: o.Base})
	})
}

type rollbackOptions struct {
	Version, Base struct {
		Number  int64
		Edition string
	}
	Hold bool
}

func rollback(ctx context.Context, r *request) error {
	return onTable(ctx, r, func(st store.Store, o *rollbackOptions) (any, error) {
		return admin.Rollback(ctx, st, &admin.RollbackOptions{
			To: o.Version.Number, ToEdition: o.Version.Edition, From: o.Base.Number, FromEdition: o.Base.Edition, Hold: o.Hold,
		})
	})
}

func setHold(ctx context.Context, r *request) error {
	return onTable(ctx, r, func(st store.Store, o *struct{ Held bool }) (any, error) { return admin.SetHold(ctx, st, o.Held) })
}

func listHistory(ctx context.Context, r *request) error {
	return onTable(ctx, r, func(st store.Store, _ *noOptions) (any, error) { return admin.History(ctx, st) })
}

func listStaged(ctx context.Context, r *request) error {
	return onTable(ctx, r, func(st store.Store, _ *noOptions) (any, error) { return admin.Staged(ctx, st) })
}

type compactOptions struct {
	Full    bool   `json:"full"`
	Memory  size   `json:"memory"`
	TempDir string `json:"temp_dir"`
}

func compact(ctx context.Context, r *request) error {
	return onTable(ctx, r, func(st store.Store, o *compactOptions) (any, error) {
		if err := iox.CheckTempDir("temp_dir", o.TempDir); err != nil {
			return nil, err
		}
		return admin.Compact(ctx, st, &admin.CompactOptions{Full: o.Full, Memory: int64(o.Memory), TempDir: o.TempDir, OnProgress: r.progress.set})
	})
}

func verify(ctx context.Context, r *request) error {
	return onTable(ctx, r, func(st store.Store, o *struct{ Version string }) (any, error) {
		return nil, admin.Verify(ctx, st, o.Version)
	})
}

// collect replies with a result for each table. Several are a group.
func collect(ctx context.Context, r *request) error {
	urls := r.texts()
	var given struct {
		Retain  seconds `json:"retain"`
		DryRun  bool    `json:"dry_run"`
		NoGroup bool    `json:"no_group"`
	}
	r.options(&given)
	if r.err != nil {
		return r.err
	}
	tables := make([]admin.Member, len(urls))
	for i, url := range urls {
		st, err := cistern.Store(ctx, url)
		if err != nil {
			return err
		}
		tables[i] = admin.Member{Name: url, Store: st}
	}
	options := &admin.GCOptions{Retain: new(given.Retain.duration()), DryRun: given.DryRun, NoGroup: given.NoGroup}
	if len(tables) != 1 {
		return r.describe(admin.GCGroup(ctx, tables, options))
	}
	result, err := admin.GC(ctx, tables[0].Store, options)
	return r.describe([]admin.GCResult{result}, aboutTable(urls[0], err))
}
