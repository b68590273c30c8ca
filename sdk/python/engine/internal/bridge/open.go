package bridge

import (
	"context"
	"errors"
	"fmt"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/sdk/go/cistern"
)

// cache is memory that tables share. They keep it after its handle is closed.
type cache struct{ *reader.Cache }

func (cache) close() {}

func openCache(ctx context.Context, r *request) error {
	handle := r.integer()
	var options struct{ Size size }
	r.options(&options)
	if r.err != nil {
		return r.err
	}
	return register(ctx, handle, cache{reader.NewCache(int64(options.Size))})
}

type openOptions struct {
	Version      string   `json:"version"`
	Cache        int64    `json:"cache"` // a handle
	CacheDir     string   `json:"cache_dir"`
	CacheDirSize size     `json:"cache_dir_size"`
	Redis        string   `json:"redis"`
	MirrorDir    string   `json:"mirror_dir"`
	Poll         seconds  `json:"poll"`
	Warm         seconds  `json:"warm"`
	Timeout      seconds  `json:"timeout"`
	Token        string   `json:"token"`
	Servers      []string `json:"servers"`
}

// open takes one URL and no names for a table, and a name for each URL of a group.
func open(ctx context.Context, r *request) error {
	handle := r.integer()
	urls := r.texts()
	names := r.texts()
	var given openOptions
	r.options(&given)
	options := &cistern.Options{Token: given.Token, Servers: given.Servers, Reader: reader.Options{
		Version:       given.Version,
		CacheDir:      given.CacheDir,
		CacheDirBytes: int64(given.CacheDirSize),
		MirrorDir:     given.MirrorDir,
		Poll:          given.Poll.duration(),
		Warm:          given.Warm.duration(),
	}}
	if given.Cache != 0 {
		options.Reader.Cache = findHandle[cache](&r.arguments, given.Cache).Cache
	}
	if r.err != nil {
		return r.err
	}
	opened := new(views)
	if given.Redis != "" {
		shared, err := rediscache.Open(given.Redis)
		if err != nil {
			return err
		}
		options.Reader.Shared = shared
		opened.closers = append(opened.closers, shared.Close)
	}
	if err := opened.open(ctx, urls, names, options); err != nil {
		opened.close()
		return err
	}
	for _, member := range opened.members {
		member.timeout = given.Timeout.duration()
		member.projections = new(projections)
	}
	return register(ctx, handle, opened)
}

func (v *views) open(ctx context.Context, urls, names []string, options *cistern.Options) error {
	if len(urls) == 1 && len(names) == 0 {
		t, err := cistern.Open(ctx, urls[0], options)
		if err != nil {
			return aboutTable(urls[0], err)
		}
		v.members = []*view{{table: t}}
		v.closers = append([]func() error{t.Close}, v.closers...)
		return nil
	}
	if len(urls) != len(names) {
		return errs.Invalid("a group needs a name for each table")
	}
	members := make([]cistern.Member, len(urls))
	for i := range members {
		members[i] = cistern.Member{Name: names[i], URL: urls[i]}
	}
	var err error
	if v.group, err = cistern.OpenGroup(ctx, members, options); err != nil {
		return err
	}
	for _, name := range names {
		v.members = append(v.members, &view{table: v.group.Table(name), name: name})
	}
	v.closers = append([]func() error{v.group.Close}, v.closers...)
	return nil
}

// aboutTable says where there is no table. Other errors from a store name their own place.
func aboutTable(url string, err error) error {
	if errors.Is(err, reader.ErrNoTable) {
		return fmt.Errorf("%s: %w", url, err)
	}
	return err
}

func refresh(ctx context.Context, r *request) error {
	v := takeView(&r.arguments)
	if r.err != nil {
		return r.err
	}
	return v.table.Refresh(ctx)
}

// takeSnapshot takes one of a whole group, or of a table: at a version, if that is named.
func takeSnapshot(ctx context.Context, r *request) error {
	handle := r.integer()
	version := r.text()
	if wholeGroup := r.boolean(); wholeGroup {
		return snapshotGroup(ctx, r, handle)
	}
	v := takeView(&r.arguments)
	if r.err != nil {
		return r.err
	}
	var snapshot *reader.Snapshot
	err := v.inTime(ctx, r, func(ctx context.Context) (err error) {
		if version == "" {
			snapshot, err = v.table.Snapshot()
		} else {
			snapshot, err = v.table.SnapshotAt(ctx, version)
		}
		return err
	})
	if err != nil {
		return err
	}
	return register(ctx, handle, &views{members: []*view{v.at(snapshot)}, closers: []func() error{snapshot.Close}})
}

func snapshotGroup(ctx context.Context, r *request, handle int64) error {
	all := takeHandle[*views](&r.arguments)
	if r.err != nil {
		return r.err
	}
	snapshot, err := all.group.Snapshot()
	if err != nil {
		return err
	}
	pinned := &views{closers: []func() error{snapshot.Close}}
	for _, member := range all.members {
		pinned.members = append(pinned.members, member.at(snapshot.Table(member.name)))
	}
	r.reply = append(r.reply, snapshot.Edition()...)
	return register(ctx, handle, pinned)
}
