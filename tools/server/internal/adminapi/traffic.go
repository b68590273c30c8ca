package adminapi

import (
	"cmp"
	"net/http"

	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/traffic"
	"github.com/cistern/cistern/tools/server/internal/web"
)

const defaultWindow = "2m"

// windowOf returns the one that a request asks for, with the traffic filed up to now.
func windowOf(r *http.Request, t *tables.Table) (string, error) {
	query, err := web.QueryOf(r, "window")
	if err == nil {
		err = t.Err()
	}
	t.TickTraffic()
	return cmp.Or(query.Get("window"), defaultWindow), err
}

func (a *API) tiers(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	window, err := windowOf(r, t)
	if err != nil {
		return err
	}
	report, err := t.Traffic.Tiers(window)
	if err != nil {
		return err
	}
	return a.SendJSON(w, report)
}

type heatBin struct {
	Key       []string `json:"key,omitempty"`
	Partition int      `json:"partition"`
}

func (a *API) heat(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	window, err := windowOf(r, t)
	if err != nil {
		return err
	}
	var report struct {
		*traffic.HeatReport
		Hashed bool                  `json:"hashed"`
		Bins   [traffic.Bins]heatBin `json:"bins"`
	}
	if report.HeatReport, err = t.Traffic.Heat(window); err != nil {
		return err
	}
	err = web.Read(r.Context(), w, t, "", func(_ *table.Call, v *tables.Version) error {
		_, largest := v.RangeIndexes()
		report.Hashed = largest.Partitioner != schema.Range
		return v.Guarded(func() error { return labelBins(report.Bins[:], v) })
	})
	if err != nil {
		return err
	}
	return a.SendJSON(w, report)
}

func labelBins(bins []heatBin, v *tables.Version) error {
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
