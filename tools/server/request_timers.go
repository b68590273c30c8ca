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

// observer takes the route and the table from the server's own lists, and never from a request.
func (t *requestTimers) observer(route, table, outcome string) prometheus.Observer {
	if outcome != outcomeOK {
		return t.histograms().WithLabelValues(route, table, outcome)
	}
	observer, found := t.successes.Load(route)
	if !found {
		observer = t.histograms().WithLabelValues(route, table, outcomeOK)
		t.successes.Store(route, observer)
	}
	return observer.(prometheus.Observer)
}

// observe times a request. t is nil if it is about no table that the server has.
func (m *metrics) observe(route string, t *settings.Table, outcome string, took time.Duration) {
	m.observer(route, t, outcome).Observe(took.Seconds())
}

func (m *metrics) observer(route string, t *settings.Table, outcome string) prometheus.Observer {
	if t == nil {
		return m.ofNoTable.observer(route, "", outcome)
	}
	return tables.Attached[requestTimers](t.Table).observer(route, t.Name, outcome)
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
