package server

import (
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/store"
)

// idleBounds end the buckets of the histogram, but for the last.
var idleBounds = [...]time.Duration{
	10 * time.Second, 30 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour,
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

var errNoRedis = errs.Invalid("this server has no Redis")

// isMapped reports whether the table is read in place, and so through no cache.
func (t *table) isMapped() bool {
	_, isDir := t.store.(store.Dir)
	return isDir && t.config.MirrorDir == ""
}

// redis returns the one that the table is read through, or why there is none.
func (t *table) redis() (*rediscache.Cache, error) {
	switch {
	case t.isMapped():
		return nil, errs.Invalid("table %q is a directory, which is read in place and never through Redis", t.name)
	case t.server.config.Redis == nil:
		return nil, errNoRedis
	default:
		return t.server.config.Redis, nil
	}
}
