package server

import (
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/reader/rediscache"
)

// idleBounds end the buckets of the histogram, but for the last.
var idleBounds = [...]time.Duration{
	10 * time.Second, 30 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour,
}

// standing is what one of a table's writes is to it. The zero one is that of anybody else's.
type standing uint8

const (
	foreign standing = iota
	retired
	staged
	served
)

// ownership has the standing of writes, by id. Redis's keys name no table, only a write, so it is all that tells a
// table's entries from another's.
type ownership map[string]standing

// parseEntry reads a key of the shared cache: data/WRITE_ID/FILE:OFFSET:LENGTH. Any other gives no write id.
func parseEntry(key string) (writeID string, bytes int64) {
	path, extent, _ := strings.Cut(key, ":")
	offset, length, _ := strings.Cut(extent, ":")
	_, offsetErr := strconv.ParseUint(offset, 10, 32)
	size, lengthErr := strconv.ParseUint(length, 10, 32)
	rest, isData := strings.CutPrefix(path, format.DataPrefix)
	if writeID, _, ok := strings.Cut(rest, "/"); ok && isData && offsetErr == nil && lengthErr == nil {
		return writeID, int64(size)
	}
	return "", 0
}

func (o ownership) of(key string) standing {
	writeID, _ := parseEntry(key)
	return o[writeID]
}

func (o ownership) mark(layers []format.Layer, as standing) {
	for i := range layers {
		o[layers[i].WriteID()] = as
	}
}

// ownership sorts out some of the table's finished writes. It reads what is current last, so that a write that is
// published meanwhile is never taken for a retired one.
func (t *table) ownership(ctx context.Context, finished []string) (ownership, error) {
	o := ownership{}
	for _, writeID := range finished {
		o[writeID] = retired
	}
	waiting, err := catalog.StagedAmong(ctx, t.store, finished)
	if err != nil {
		return nil, err
	}
	for _, write := range waiting {
		o[write.WriteID] = staged
	}
	if current, err := catalog.Current(ctx, t.store); err == nil {
		o.mark(current.Layers, served)
	} else if !errors.Is(err, errs.ErrNoTable) {
		return nil, err
	}
	o.mark(t.servedLayers(), served)
	return o, nil
}

func (t *table) servedLayers() []format.Layer {
	if s := t.current.Load(); s != nil {
		return s.version.Manifest.Layers
	}
	return nil
}

type amount struct {
	Entries int64 `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

func (a *amount) add(key string) {
	_, bytes := parseEntry(key)
	a.Entries, a.Bytes = a.Entries+1, a.Bytes+bytes
}

type holding struct {
	Served  amount `json:"served"`
	Staged  amount `json:"staged"`
	Retired amount `json:"retired"`
}

func (h *holding) parts() [served + 1]*amount {
	return [...]*amount{served: &h.Served, staged: &h.Staged, retired: &h.Retired}
}

func (h *holding) scale(by float64) {
	parts := h.parts()
	for _, a := range parts[retired:] {
		a.Entries, a.Bytes = int64(math.Round(by*float64(a.Entries))), int64(math.Round(by*float64(a.Bytes)))
	}
}

type idleBucket struct {
	FromSeconds float64 `json:"from_seconds"`
	holding
}

type redisReport struct {
	// Unused says why the table is not read through Redis, and then nothing else is set but Mapped.
	Unused string `json:"unused,omitempty"`
	Mapped bool   `json:"mapped"`

	holding
	// Sampled entries stand for the rest, unless the amounts are Exact. Unless it is Complete, those of writes that
	// are neither served nor recent are left out.
	Sampled  int  `json:"sampled"`
	Exact    bool `json:"exact"`
	Complete bool `json:"complete"`
	// Idle is the histogram, or else NoIdle says why there is none.
	Idle   []idleBucket `json:"idle,omitempty"`
	NoIdle string       `json:"no_idle,omitempty"`

	UsedBytes  int64  `json:"used_bytes"`
	LimitBytes int64  `json:"limit_bytes"`
	Policy     string `json:"policy"`
}

func (s *Server) surveyRedis(w http.ResponseWriter, r *http.Request, t *table) error {
	if _, err := queryOf(r); err != nil {
		return err
	}
	redis, err := t.redis()
	if err != nil {
		return s.sendJSON(w, redisReport{Unused: err.Error(), Mapped: t.isMapped()})
	}
	finished, complete, err := recentWrites(r.Context(), t.store)
	if err != nil {
		return err
	}
	owned, err := t.ownership(r.Context(), finished)
	if err != nil {
		return err
	}
	survey, err := redis.Survey(r.Context(), func(key string) bool { return owned.of(key) != foreign })
	if err != nil {
		return err
	}
	report := reportOn(survey, owned)
	report.Complete = complete
	return s.sendJSON(w, report)
}

func reportOn(survey rediscache.Survey, owned ownership) redisReport {
	report := redisReport{
		Sampled: len(survey.Entries), Exact: survey.Scale == 1, Idle: make([]idleBucket, len(idleBounds)+1),
		UsedBytes: survey.Memory.Used, LimitBytes: survey.Memory.Limit, Policy: survey.Memory.Policy,
	}
	for _, entry := range survey.Entries {
		bucket, _ := slices.BinarySearch(idleBounds[:], entry.Idle+1)
		report.parts()[owned.of(entry.Key)].add(entry.Key)
		report.Idle[bucket].parts()[owned.of(entry.Key)].add(entry.Key)
	}
	report.scale(survey.Scale)
	for i := range report.Idle {
		if report.Idle[i].scale(survey.Scale); i > 0 {
			report.Idle[i].FromSeconds = idleBounds[i-1].Seconds()
		}
	}
	if survey.NoIdle != nil {
		report.Idle, report.NoIdle = nil, survey.NoIdle.Error()
	}
	return report
}

type evictOptions struct {
	Scope       string `json:"scope"`
	IdleSeconds int32  `json:"idle_seconds,omitempty"`
}

func (s *Server) evict(w http.ResponseWriter, r *http.Request, t *table) error {
	var body evictOptions
	if err := readOptions(w, r, &body); err != nil {
		return err
	}
	switch {
	case !slices.Contains([]string{"all", "retired", "idle"}, body.Scope):
		return errs.Invalid(`the body needs "scope": "all", "retired" or "idle"`)
	case body.IdleSeconds < 0 || (body.Scope == "idle") != (body.IdleSeconds > 0):
		return errs.Invalid(`"idle_seconds" is 1 or more, and goes with the scope "idle" and no other`)
	}
	redis, err := t.redis()
	if err != nil {
		return err
	}
	return s.startJob(w, r, t, "evict", body, func(ctx context.Context, progress func(int64, int64, any)) (any, error) {
		owned, err := s.evictable(ctx, t)
		if err != nil {
			return nil, err
		}
		var removed amount
		err = redis.Evict(ctx, rediscache.Eviction{
			Idle: time.Duration(body.IdleSeconds) * time.Second,
			Match: func(key string) bool {
				standing := owned.of(key)
				return standing == retired || standing != foreign && body.Scope != "retired"
			},
			OnProgress: func(keys []string, passed, total int64) {
				for _, key := range keys {
					removed.add(key)
				}
				progress(passed, total, removed)
			},
		})
		return removed, err
	})
}

// evictable returns all of a table's writes, but for those that are served under another name: a copy of a table,
// or a pinned version of it, shares its entries.
func (s *Server) evictable(ctx context.Context, t *table) (ownership, error) {
	paths, err := catalog.List(ctx, t.store, format.DataPrefix)
	if err != nil {
		return nil, err
	}
	owned, err := t.ownership(ctx, catalog.FinishedWrites(paths))
	if err != nil {
		return nil, err
	}
	for _, other := range s.tables {
		if other != t && !other.isMapped() {
			owned.mark(other.servedLayers(), foreign)
		}
	}
	return owned, nil
}
