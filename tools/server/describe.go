package server

import (
	"net/http"

	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

type tableStats struct {
	Swaps int64                `json:"swaps"`
	Tiers map[string]tierStats `json:"tiers"`
	*cacheStats
	Files         int `json:"files"`
	MirroredFiles int `json:"mirrored_files"`
}

// cacheStats are sums over all the tables.
type cacheStats struct {
	CacheBytes    int64 `json:"cache_bytes"`
	CacheRowBytes int64 `json:"cache_row_bytes"`
	CacheDirBytes int64 `json:"cache_dir_bytes"`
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

// hideShared leaves out what tells of other tables. Each is told of any failure to write the cache directory, with the file's name.
func (s *tableStats) hideShared() {
	s.cacheStats = nil
	disk := s.Tiers[tiers.Disk.String()]
	disk.LastError = ""
	s.Tiers[tiers.Disk.String()] = disk
}

// statusOf returns no stats for a table that is not open.
func statusOf(t *tables.Table) (tables.Status, *tableStats) {
	status, counted := t.Status()
	if counted == nil {
		return status, nil
	}
	stats := &tableStats{
		Swaps:         counted.Swaps,
		Tiers:         map[string]tierStats{},
		cacheStats:    &cacheStats{counted.CacheBytes, counted.RowBytes, counted.CacheDirBytes},
		Files:         counted.Files,
		MirroredFiles: counted.MirroredFiles,
	}
	for i, c := range counted.Tiers {
		tier := tierStats{Hits: c.Hits, Misses: c.Misses, Requests: c.Requests, Bytes: c.Bytes, Seconds: c.Time.Seconds(), Errors: c.Errors}
		if c.LastError != nil {
			tier.LastError = c.LastError.Error()
		}
		stats.Tiers[tiers.Tier(i).String()] = tier
	}
	return status, stats
}

func (s *Server) listTables(w http.ResponseWriter, r *http.Request, _ *tables.Table) error {
	if err := new(web.Parameters).Parse(r.URL.RawQuery); err != nil {
		return err
	}
	type entry struct {
		tables.Status
		*schema.Commit
	}
	caller := web.CallerOf(r)
	entries := []entry{}
	for _, t := range caller.Settings.Tables {
		if !caller.Grant.Reads(t.Name) {
			continue
		}
		var e entry
		e.Status, _ = t.Status()
		if served := t.Served(); served != nil {
			e.Commit = new(served.Manifest.Commit())
			e.Held = t.IsHeld()
		}
		entries = append(entries, e)
	}
	return s.replier.SendJSON(w, map[string][]entry{"tables": entries})
}

// describeTable answers for a broken table too, since that is when it is most needed.
func (s *Server) describeTable(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	var p web.Parameters
	if err := p.Parse(r.URL.RawQuery, "version"); err != nil {
		return err
	}
	var description struct {
		tables.Status
		*schema.Info
		Stats *tableStats `json:"stats,omitempty"`
		// Followers are the served names that a change to the table moves.
		Followers []string `json:"followers"`
	}
	caller := web.CallerOf(r)
	description.Followers = followers(caller, t)
	description.Status, description.Stats = statusOf(t)
	if description.Stats != nil && !caller.Grant.ReadsAll() {
		description.Stats.hideShared()
	}
	if description.Stats != nil || p.Version != "" {
		err := web.Read(r.Context(), w, t, p.Version, func(_ *table.Call, v *tables.Version) error {
			description.Info = new(v.Info())
			if p.Version == "" {
				description.Held = t.IsHeld()
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return s.replier.SendJSON(w, description)
}
