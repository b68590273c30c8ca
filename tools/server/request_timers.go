package server

import (
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/settings"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

const outcomeOK = "ok"

// requestTimers time the requests about one table, or about none. A table has its own, so that they go when it does.
type requestTimers struct {
	made      sync.Once
	durations *prometheus.HistogramVec
	// successes has an Observer for each route, so that a success costs no lookup of labels.
	successes sync.Map
}

func (t *requestTimers) histograms() *prometheus.HistogramVec {
	t.made.Do(func() {
		t.durations = prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "cistern_request_duration_seconds",
			Help:    "Time taken by requests, by their outcome: ok, client_gone or an error's code.",
			Buckets: prometheus.ExponentialBuckets(16e-6, 4, 12),
		}, []string{"route", "table", "outcome"})
	})
	return t.durations
}

// observe takes the route and the table from the server's own lists, and never from a request.
func (t *requestTimers) observe(route, table, outcome string, took time.Duration) {
	if outcome != outcomeOK {
		t.histograms().WithLabelValues(route, table, outcome).Observe(took.Seconds())
		return
	}
	observer, found := t.successes.Load(route)
	if !found {
		observer = t.histograms().WithLabelValues(route, table, outcomeOK)
		t.successes.Store(route, observer)
	}
	observer.(prometheus.Observer).Observe(took.Seconds())
}

// observe times a request. t is nil if it is about no table that the server has.
func (m *metrics) observe(route string, t *settings.Table, outcome string, took time.Duration) {
	if t == nil {
		m.ofNoTable.observe(route, "", outcome, took)
		return
	}
	tables.Attached[requestTimers](t.Table).observe(route, t.Name, outcome, took)
}

func outcomeOf(r *http.Request, err error) string {
	if err == nil {
		return outcomeOK
	}
	if web.StatusOf(r, err) == web.StatusClientGone {
		return "client_gone"
	}
	return string(wire.ErrorOf(err).Code)
}
