package adminapi

import (
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// idleBounds end the buckets of the histogram, but for the last.
var idleBounds = [...]time.Duration{
	10 * time.Second, 30 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour,
}

// amount is some entries, and the part of them that are rows. The rest are roots, leaves and blocks.
type amount struct {
	Entries  int64 `json:"entries"`
	Bytes    int64 `json:"bytes"`
	Rows     int64 `json:"rows"`
	RowBytes int64 `json:"row_bytes"`
}

func amountOf(entry ownedEntry, bytes int64) amount {
	if entry.row {
		return amount{Entries: 1, Bytes: bytes, Rows: 1, RowBytes: bytes}
	}
	return amount{Entries: 1, Bytes: bytes}
}

func (a *amount) add(more amount) {
	a.Entries += more.Entries
	a.Bytes += more.Bytes
	a.Rows += more.Rows
	a.RowBytes += more.RowBytes
}

func (a *amount) scale(by float64) {
	for _, n := range []*int64{&a.Entries, &a.Bytes, &a.Rows, &a.RowBytes} {
		*n = int64(math.Round(by * float64(*n)))
	}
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
		a.scale(by)
	}
}

// tally is what Redis holds of a table, and how much of that an eviction could remove.
type tally struct {
	holding
	Removable holding `json:"removable"`
}

func (t *tally) add(entry ownedEntry, size amount) {
	t.parts()[entry.standing].add(size)
	if !entry.kept {
		t.Removable.parts()[entry.standing].add(size)
	}
}

func (t *tally) scale(by float64) {
	t.holding.scale(by)
	t.Removable.scale(by)
}

type idleBucket struct {
	FromSeconds float64 `json:"from_seconds"`
	tally
}

type redisReport struct {
	// Unused says why the table is not read through Redis, or the caller may not look.
	// Then nothing else is set but Mapped and Hidden.
	Unused string `json:"unused,omitempty"`
	Mapped bool   `json:"mapped"`
	Hidden bool   `json:"hidden,omitempty"`

	tally
	Unnamed amount `json:"unnamed"`
	// Sampled entries stand for the rest, unless the amounts are Exact. Unless it is Complete, those of a write that
	// was staged long ago count as retired.
	Sampled  int  `json:"sampled"`
	Exact    bool `json:"exact"`
	Complete bool `json:"complete"`
	// Idle is the histogram, or else NoIdle says why there is none.
	Idle   []idleBucket `json:"idle,omitempty"`
	NoIdle string       `json:"no_idle,omitempty"`
	// NoRowSizes is set if Redis would not say how large rows are, so that they count as 0 bytes.
	NoRowSizes bool `json:"no_row_sizes"`

	UsedBytes  int64  `json:"used_bytes"`
	LimitBytes int64  `json:"limit_bytes"`
	Policy     string `json:"policy"`
}

func (a *API) surveyRedis(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	if _, err := web.QueryOf(r); err != nil {
		return err
	}
	redis, err := a.redisOf(t)
	if err != nil {
		return a.SendJSON(w, redisReport{Unused: err.Error(), Mapped: isMapped(t)})
	}
	if !web.CallerOf(r).Grant.ReadsAll() { // even the size of a sample tells of the other tables' entries
		return a.SendJSON(w, redisReport{Unused: "all the tables share Redis, so only a token for every table may look into it", Hidden: true})
	}
	owned, err := a.ownershipOf(r.Context(), t)
	if err != nil {
		return err
	}
	survey, err := redis.Survey(r.Context(), func(key string) bool { return owned.of(key).standing != foreign })
	if err != nil {
		return err
	}
	return a.SendJSON(w, reportOn(survey, owned))
}

func reportOn(survey rediscache.Survey, owned *ownership) redisReport {
	report := redisReport{
		Exact: survey.Scale == 1, Complete: owned.complete, NoRowSizes: survey.NoSizes,
		Idle:      make([]idleBucket, len(idleBounds)+1),
		UsedBytes: survey.Memory.Used, LimitBytes: survey.Memory.Limit, Policy: survey.Memory.Policy,
	}
	for _, sampled := range survey.Entries {
		entry := owned.of(sampled.Key)
		size := amountOf(entry, sampled.Bytes)
		if entry.standing == unnamed {
			report.Unnamed.add(size)
			continue
		}
		bucket, _ := slices.BinarySearch(idleBounds[:], sampled.Idle+1)
		report.Sampled++
		report.add(entry, size)
		report.Idle[bucket].add(entry, size)
	}
	report.scale(survey.Scale)
	report.Unnamed.scale(survey.Scale)
	for i := range report.Idle {
		report.Idle[i].scale(survey.Scale)
		if i > 0 {
			report.Idle[i].FromSeconds = idleBounds[i-1].Seconds()
		}
	}
	if survey.NoIdle != nil {
		report.Idle = nil
		report.NoIdle = survey.NoIdle.Error()
	}
	return report
}

var errNoRedis = errs.Invalid("this server has no Redis")

// isMapped reports whether the table is read in place, and so through no cache.
func isMapped(t *tables.Table) bool {
	_, isDir := t.Store.(store.Dir)
	return isDir && t.MirrorDir == ""
}

// redisOf returns the one that the table is read through, or why there is none.
func (a *API) redisOf(t *tables.Table) (*rediscache.Cache, error) {
	switch {
	case isMapped(t):
		return nil, errs.Invalid("table %q is a directory, which is read in place and never through Redis", t.Name)
	case a.Redis == nil:
		return nil, errNoRedis
	default:
		return a.Redis, nil
	}
}
