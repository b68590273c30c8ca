package adminapi

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

const (
	maxPartitionBars  = 128
	largestPartitions = 10
)

type partitionSize struct {
	Layer     string   `json:"layer"`
	Partition int      `json:"partition"`
	Files     int      `json:"files"`
	Rows      int64    `json:"rows"`
	Dead      int64    `json:"dead"`
	Bytes     int64    `json:"bytes"`
	FirstKey  []string `json:"first_key,omitempty"`
	LastKey   []string `json:"last_key,omitempty"`

	first, last []byte
}

type partitionsReport struct {
	Layer       schema.Layer `json:"layer"`
	MedianBytes int64        `json:"median_bytes"`
	Empty       int          `json:"empty"`
	// Bars has the largest of each group of PerBar partitions, in order.
	PerBar  int             `json:"per_bar"`
	Bars    []partitionSize `json:"bars"`
	Largest []partitionSize `json:"largest"`
	// These are of the whole version. Layers is newest first.
	Version      string          `json:"version"`
	Layers       []schema.Layer  `json:"layers"`
	LargestOfAll []partitionSize `json:"largest_of_all"`
}

func (a *API) partitions(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	query, err := web.QueryOf(r, "version", "layer")
	if err != nil {
		return err
	}
	version, err := listedVersion(r.Context(), t, query.Get("version"))
	if err != nil {
		return err
	}
	return web.Read(r.Context(), w, t, version, func(_ *table.Call, v *tables.Version) error {
		all, index := v.RangeIndexes()
		if writeID := query.Get("layer"); writeID != "" {
			at := slices.IndexFunc(all, func(x *format.RangeIndex) bool { return x.WriteID == writeID })
			if at < 0 {
				return errs.Invalid("version %s has no layer %.60q", v.Name(), writeID)
			}
			index = all[at]
		}
		report := measurePartitions(index)
		report.Version = v.Name()
		for _, layer := range all {
			measured := measurePartitions(layer)
			report.Layers = append(report.Layers, measured.Layer)
			report.LargestOfAll = append(report.LargestOfAll, measured.Largest...)
		}
		slices.SortStableFunc(report.LargestOfAll, largerFirst)
		report.LargestOfAll = report.LargestOfAll[:min(len(report.LargestOfAll), largestPartitions)]
		return a.SendJSON(w, report)
	})
}

func largerFirst(a, b partitionSize) int { return cmp.Compare(b.Bytes, a.Bytes) }

func measurePartitions(index *format.RangeIndex) partitionsReport {
	sizes := make([]partitionSize, index.Partitions)
	for i := range sizes {
		sizes[i] = partitionSize{Layer: index.WriteID, Partition: i}
	}
	report := partitionsReport{Layer: index.Describe(), Empty: len(sizes), PerBar: (len(sizes)-1)/maxPartitionBars + 1}
	for i := range index.Files {
		f := &index.Files[i]
		p := &sizes[f.Partition]
		p.Files++
		if p.Files == 1 {
			p.first = f.FirstKey
			report.Empty--
		}
		p.Rows += int64(f.Rows - f.Dead)
		p.Dead += int64(f.Dead)
		p.Bytes += int64(f.Size)
		p.last = f.LastKey
	}
	labelled := func(p partitionSize) partitionSize {
		p.FirstKey = spellEncodedKey(p.first, index.Schema.Key)
		p.LastKey = spellEncodedKey(p.last, index.Schema.Key)
		return p
	}
	for bar := range slices.Chunk(sizes, report.PerBar) {
		report.Bars = append(report.Bars, labelled(slices.MinFunc(bar, largerFirst)))
	}
	slices.SortStableFunc(sizes, largerFirst)
	report.MedianBytes = sizes[len(sizes)/2].Bytes
	for _, p := range sizes[:min(len(sizes), largestPartitions)] {
		report.Largest = append(report.Largest, labelled(p))
	}
	return report
}
