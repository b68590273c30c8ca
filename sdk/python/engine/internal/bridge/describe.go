package bridge

import (
	"context"
	"time"

	"github.com/cistern/cistern/internal/arrowenc"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
)

func describeVersion(ctx context.Context, r *request) error {
	v := takeView(&r.arguments)
	if r.err != nil {
		return r.err
	}
	return v.read(ctx, func(c *table.Call) error { return r.describe(c.Version().Info(), nil) })
}

// describeSchema replies with the start of an Arrow stream.
func describeSchema(ctx context.Context, r *request) error {
	v := takeView(&r.arguments)
	if r.err != nil {
		return r.err
	}
	return v.read(ctx, func(c *table.Call) error {
		r.reply = arrowenc.NewSchema(c.Version().Schema.Columns).NewStream().AppendStart(r.reply)
		return nil
	})
}

type stats struct {
	Version       int64     `json:"version"`
	Committed     time.Time `json:"committed"`
	Staleness     float64   `json:"staleness"`
	Swaps         int64     `json:"swaps"`
	SwapError     *string   `json:"swap_error"`
	Mapped        tierStats `json:"mapped"`
	Memory        tierStats `json:"memory"`
	Disk          tierStats `json:"disk"`
	Redis         tierStats `json:"redis"`
	Store         tierStats `json:"store"`
	CacheBytes    int64     `json:"cache_bytes"`
	RowBytes      int64     `json:"row_bytes"`
	CacheDirBytes int64     `json:"cache_dir_bytes"`
	MirroredFiles int       `json:"mirrored_files"`
	Files         int       `json:"files"`
}

type tierStats struct {
	Hits      int64   `json:"hits"`
	Misses    int64   `json:"misses"`
	Requests  int64   `json:"requests"`
	Bytes     int64   `json:"bytes"`
	Seconds   float64 `json:"seconds"`
	Errors    int64   `json:"errors"`
	LastError *string `json:"last_error"`
}

func describeStats(_ context.Context, r *request) error {
	v := takeView(&r.arguments)
	if r.err != nil {
		return r.err
	}
	s := v.table.Stats()
	return r.describe(stats{
		Version: s.Version, Committed: s.Committed, Staleness: s.Staleness.Seconds(), Swaps: s.Swaps, SwapError: messageOf(s.SwapError),
		Mapped: tierOf(s.Mapped), Memory: tierOf(s.Memory), Disk: tierOf(s.Disk), Redis: tierOf(s.Shared), Store: tierOf(s.Store),
		CacheBytes: s.CacheBytes, RowBytes: s.RowBytes, CacheDirBytes: s.CacheDirBytes, MirroredFiles: s.MirroredFiles, Files: s.Files,
	}, nil)
}

func tierOf(s reader.TierStats) tierStats {
	return tierStats{s.Hits, s.Misses, s.Requests, s.Bytes, s.Time.Seconds(), s.Errors, messageOf(s.LastError)}
}

func messageOf(err error) *string {
	if err == nil {
		return nil
	}
	return new(err.Error())
}

type memberStatus struct {
	Served  schema.Commit `json:"served,omitzero"`
	Current schema.Commit `json:"current,omitzero"`
	Lacks   string        `json:"lacks,omitempty"`
}

func describeGroup(_ context.Context, r *request) error {
	all := takeHandle[*views](&r.arguments)
	if r.err != nil {
		return r.err
	}
	status := all.group.Status()
	described := struct {
		Edition string         `json:"edition,omitempty"`
		Tables  []memberStatus `json:"tables"`
	}{Edition: status.Edition}
	for _, member := range status.Tables {
		described.Tables = append(described.Tables, memberStatus{member.Served, member.Current, member.Lacks})
	}
	return r.describe(described, nil)
}
