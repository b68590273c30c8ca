package server

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/cistern/cistern/tools/server/internal/admission"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

const maxScrapes = 4

// metrics take their labels from the routes, the configuration, the editions served and the error codes, and never from a request.
type metrics struct {
	ofNoTable requestTimers
	handler   http.Handler
}

func newMetrics(s *Server) *metrics {
	m := new(metrics)
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
	return m
}

func (s *Server) sendMetrics(w http.ResponseWriter, r *http.Request, _ *tables.Table) error {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(s.config.ClientTimeout)) // as for a stream
	s.metrics.handler.ServeHTTP(w, r)
	return nil
}

// family is a metric that is read from the server's own counters at each scrape.
type family struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) family {
	return family{prometheus.NewDesc("cistern_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) family {
	return family{prometheus.NewDesc("cistern_"+name+"_total", help, labels, nil), prometheus.CounterValue}
}

var (
	workUnderWay       = gauge("work_under_way", "Requests that count against a limit.", "limit")
	workLimit          = gauge("work_limit", "The most that may.", "limit")
	readBytes          = gauge("read_memory_bytes", "What the reads under way have claimed.")
	readBytesLimit     = gauge("read_memory_limit_bytes", "The most that they may.")
	connectionsOpen    = gauge("connections", "Open connections.")
	connectionsDropped = counter("connections_dropped", "Those that were closed to stay within the limit.")
	reloads            = counter("reloads", "Reloads that took effect.")
	reloadRefused      = gauge("reload_refused", "1 if the last reload was refused.")
	cacheBytes         = gauge("cache_bytes", "What the memory cache holds.")
	cacheRowBytes      = gauge("cache_row_bytes", "The part of that which is single rows.")
	cacheDirBytes      = gauge("cache_dir_bytes", "The space that the cache directory takes.")
	tableOpen          = gauge("table_open", "1 if the table can be read.", "table")
	tableVersion       = gauge("table_version", "The version being served.", "table")
	tableStaleness     = gauge("table_staleness_seconds", "Time since the pointer was seen to name that version.", "table")
	tableRowsAge       = gauge("table_rows_age_seconds", "Time since the newest of its rows were committed, by a rebuild or an append.", "table")
	tableFiles         = gauge("table_files", "Its data files.", "table")
	tableMirrored      = gauge("table_mirrored_files", "Those that are read from the mirror.", "table")
	tableSwaps         = counter("table_swaps", "Moves to a new version.", "table")
	groupEdition       = gauge("group_edition_info", "1, with the edition being served.", "group", "edition")
	groupTableLags     = gauge("group_table_lags", "1 if the table lacks an edition that another has, or has none.", "group", "table")
	tierHits           = counter("tier_hits", "Reads that a tier answered.", "table", "tier")
	tierMisses         = counter("tier_misses", "Reads that it passed on.", "table", "tier")
	tierRequests       = counter("tier_requests", "Reads of the disk, Redis (shared) or the store.", "table", "tier")
	tierBytes          = counter("tier_bytes", "What they returned.", "table", "tier")
	tierSeconds        = counter("tier_seconds", "The time that they took.", "table", "tier")
	tierErrors         = counter("tier_errors", "A tier's failures.", "table", "tier")
)

type scrape chan<- prometheus.Metric

func (out scrape) add(f family, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(f.desc, f.kind, value, labels...)
}

type collector struct{ server *Server }

// Describe names no metrics, since a table has most of its own only once it is open.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	s := c.server
	out := scrape(metrics)
	gates := map[string]*admission.Gate{"requests": s.limits.Requests, "scans": s.limits.Scans, "changes": s.limits.Changes}
	for name, gate := range gates {
		inside, limit := gate.Load()
		out.add(workUnderWay, float64(inside), name)
		out.add(workLimit, float64(limit), name)
	}
	out.add(readBytes, float64(s.limits.Memory.Used()))
	out.add(readBytesLimit, float64(s.config.MaxReadBytes))
	open, dropped := s.connections.count()
	out.add(connectionsOpen, float64(open))
	out.add(connectionsDropped, float64(dropped))
	out.add(reloads, float64(s.reloads.Load()))
	var refused float64
	if s.wasReloadRefused.Load() {
		refused = 1
	}
	out.add(reloadRefused, refused)
	var cached, cachedRows int64
	s.metrics.ofNoTable.histograms().Collect(metrics)
	now := s.settings.Hold()
	defer now.Release()
	for _, t := range now.Tables {
		tables.Attached[requestTimers](t.Table).histograms().Collect(metrics)
		status, stats := statusOf(t.Table)
		served := t.Served()
		if stats == nil || served == nil {
			out.add(tableOpen, 0, t.Name)
			continue
		}
		cached = stats.CacheBytes
		cachedRows = stats.CacheRowBytes
		out.add(tableOpen, 1, t.Name)
		out.add(tableVersion, float64(served.Manifest.Version), t.Name)
		out.add(tableStaleness, status.StalenessSeconds, t.Name)
		if age, found := t.RowsAgeSeconds(); found {
			out.add(tableRowsAge, age, t.Name)
		}
		out.addStats(t.Name, stats)
	}
	for _, g := range now.Groups {
		if g.Name != "" {
			out.addGroup(g.Status())
		}
	}
	out.add(cacheBytes, float64(cached))
	out.add(cacheRowBytes, float64(cachedRows))
	if s.disk != nil {
		out.add(cacheDirBytes, float64(s.disk.Bytes()))
	}
}

func (out scrape) addGroup(group tables.GroupStatus) {
	if group.Edition != "" {
		out.add(groupEdition, 1, group.Name, group.Edition)
	}
	for _, member := range group.Tables {
		switch {
		case member.Lags:
			out.add(groupTableLags, 1, group.Name, member.Name)
		case member.Current != nil:
			out.add(groupTableLags, 0, group.Name, member.Name)
		}
	}
}

func (out scrape) addStats(table string, stats *tableStats) {
	out.add(tableFiles, float64(stats.Files), table)
	out.add(tableMirrored, float64(stats.MirroredFiles), table)
	out.add(tableSwaps, float64(stats.Swaps), table)
	for name, tier := range stats.Tiers {
		out.add(tierHits, float64(tier.Hits), table, name)
		out.add(tierMisses, float64(tier.Misses), table, name)
		out.add(tierRequests, float64(tier.Requests), table, name)
		out.add(tierBytes, float64(tier.Bytes), table, name)
		out.add(tierSeconds, tier.Seconds, table, name)
		out.add(tierErrors, float64(tier.Errors), table, name)
	}
}
