package server

import (
	"errors"
	"net/http"
	"time"

	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
)

// slowPoll is how long a look for a new version may take before its table counts as stale. A store that stalls gives
// no error for minutes.
const slowPoll = 10 * time.Second

var errSlowPoll = errors.New("the look for a new version has not ended: the store is slow, or the version is still being loaded")

// tableStatus is how a table is doing.
type tableStatus struct {
	Name string `json:"name"`
	// State is "opening", "broken", "serving", or "stale" while an old version is served for want of the new.
	State string `json:"state"`
	// Problem says why it is not "serving".
	Problem          *wire.Error `json:"problem,omitempty"`
	Pinned           bool        `json:"pinned"`
	StalenessSeconds float64     `json:"staleness_seconds"`
	// ReadProblem says why a read of the served version failed lately, whatever the State.
	ReadProblem *wire.Error `json:"read_problem,omitempty"`
}

type tableStats struct {
	Swaps         int64                `json:"swaps"`
	Tiers         map[string]tierStats `json:"tiers"`
	CacheBytes    int64                `json:"cache_bytes"`
	Files         int                  `json:"files"`
	MirroredFiles int                  `json:"mirrored_files"`
}

type tierStats struct {
	Hits      int64   `json:"hits"`
	Misses    int64   `json:"misses"`
	Requests  int64   `json:"requests"`
	Bytes     int64   `json:"bytes"`
	Seconds   float64 `json:"seconds"`
	Errors    int64   `json:"errors"`
	LastError string  `json:"last_error,omitempty"`
}

// status returns no stats for a table that is not open.
func (t *table) status() (tableStatus, *tableStats) {
	status := tableStatus{Name: t.name, State: "serving", Pinned: t.config.Version != "", ReadProblem: t.recentFailure()}
	handle, err := t.handle()
	if err != nil {
		if status.State, status.Problem = "broken", wire.ErrorOf(err); errors.Is(err, errOpening) {
			status.State = "opening"
		}
		return status, nil
	}
	stats := handle.Stats()
	if status.StalenessSeconds = stats.Staleness.Round(time.Millisecond).Seconds(); stats.SwapError != nil {
		status.State, status.Problem = "stale", wire.ErrorOf(stats.SwapError)
	} else if stats.Staleness > 2*t.server.config.Poll+slowPoll {
		status.State, status.Problem = "stale", wire.ErrorOf(errSlowPoll)
	}
	return status, &tableStats{
		Swaps: stats.Swaps, CacheBytes: stats.CacheBytes, Files: stats.Files, MirroredFiles: stats.MirroredFiles,
		Tiers: map[string]tierStats{"mmap": tierOf(stats.Mapped), "memory": tierOf(stats.Memory), "shared": tierOf(stats.Shared), "store": tierOf(stats.Store)},
	}
}

func tierOf(s reader.TierStats) tierStats {
	tier := tierStats{Hits: s.Hits, Misses: s.Misses, Requests: s.Requests, Bytes: s.Bytes, Seconds: s.Time.Seconds(), Errors: s.Errors}
	if s.LastError != nil {
		tier.LastError = s.LastError.Error()
	}
	return tier
}

func (s *Server) listTables(w http.ResponseWriter, r *http.Request, _ *table) error {
	if err := new(parameters).parse(r.URL.RawQuery); err != nil {
		return err
	}
	type entry struct {
		tableStatus
		*schema.Commit
	}
	entries := make([]entry, len(s.tables))
	for i, t := range s.tables {
		entries[i].tableStatus, _ = t.status()
		if served := t.current.Load(); served != nil {
			entries[i].Commit = new(served.version.Manifest.Commit())
		}
	}
	return s.sendJSON(w, map[string][]entry{"tables": entries})
}

// describeTable answers for a broken table too, since that is when it is most needed.
func (s *Server) describeTable(w http.ResponseWriter, r *http.Request, t *table) error {
	var p parameters
	if err := p.parse(r.URL.RawQuery, "version"); err != nil {
		return err
	}
	var description struct {
		tableStatus
		*schema.Info
		Stats *tableStats `json:"stats,omitempty"`
		// Followers are the served names that a change to the table moves.
		Followers []string `json:"followers"`
	}
	description.Followers = s.followers(t)
	if description.tableStatus, description.Stats = t.status(); description.Stats == nil && p.version == "" {
		return s.sendJSON(w, description)
	}
	return t.read(r.Context(), w, p.version, func(snap *snapshot) error {
		description.Info = new(snap.Info())
		return s.sendJSON(w, description)
	})
}
