package server

import (
	"cmp"
	"net/http"
	"time"

	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/server/internal/traffic"
)

const defaultWindow = "2m"

// record files the table's traffic for as long as the server lives, and then waits for its jobs.
func (t *table) record() {
	defer t.jobs.wait()
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ticks:
			t.tick()
		case <-t.server.life.Done():
			return
		}
	}
}

func (t *table) tick() {
	if handle, _ := t.handle(); handle != nil {
		t.traffic.Tick(handle.Stats)
	}
}

// window returns the one that a request asks for, with the traffic filed up to now.
func (t *table) window(r *http.Request) (string, error) {
	query, err := queryOf(r, "window")
	if err == nil {
		_, err = t.handle()
	}
	t.tick()
	return cmp.Or(query.Get("window"), defaultWindow), err
}

func (s *Server) tiers(w http.ResponseWriter, r *http.Request, t *table) error {
	window, err := t.window(r)
	if err != nil {
		return err
	}
	report, err := t.traffic.Tiers(window)
	if err != nil {
		return err
	}
	return s.sendJSON(w, report)
}

type heatBin struct {
	Key       []string `json:"key,omitempty"`
	Partition int      `json:"partition"`
}

func (s *Server) heat(w http.ResponseWriter, r *http.Request, t *table) error {
	window, err := t.window(r)
	if err != nil {
		return err
	}
	var report struct {
		*traffic.HeatReport
		Hashed bool                  `json:"hashed"`
		Bins   [traffic.Bins]heatBin `json:"bins"`
	}
	if report.HeatReport, err = t.traffic.Heat(window); err != nil {
		return err
	}
	return t.read(r.Context(), w, "", func(snap *snapshot) error {
		_, largest := snap.version.RangeIndexes()
		report.Hashed = largest.Partitioner != schema.Range
		if err := snap.version.Guarded(func() error { return labelBins(report.Bins[:], snap.version.Version) }); err != nil {
			return err
		}
		return s.sendJSON(w, report)
	})
}

func labelBins(bins []heatBin, v *engine.Version) error {
	width := 1 / float64(len(bins))
	for i := range bins {
		label, err := v.Label(float64(i)*width, float64(i+1)*width)
		if err != nil {
			return err
		}
		bins[i] = heatBin{spellKey(label.Key, v.Schema.Key), label.Partition}
	}
	return nil
}
