package adminapi

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

const (
	keptJobs = 10
	// jobWait is the longest that a request waits for a job to end.
	jobWait = 20 * time.Second

	codeNoJob wire.Code = "no_job"
)

// jobs are a table's latest, of which only the first may be running.
type jobs struct {
	mu     sync.Mutex // guards each job's status too
	latest []*job
}

func jobsOf(t *tables.Table) *jobs { return tables.Attached[jobs](t) }

type job struct {
	status jobStatus
	cancel context.CancelFunc
	ended  chan struct{}
}

type jobStatus struct {
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Options any    `json:"options"`
	// State is "running", "done", "failed" or "cancelled".
	State   string    `json:"state"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	// Done and Total are bytes for a warm, and Redis's keys for an eviction. Total is 0 while it is unknown.
	Done   int64  `json:"done"`
	Total  int64  `json:"total"`
	Result any    `json:"result,omitempty"`
	Error  string `json:"error,omitempty"`
}

// A task is a job's work. It may report progress from any goroutine, with its result so far or nil.
type task func(ctx context.Context, progress func(done, total int64, result any)) (result any, _ error)

// startJob replies as soon as the job has begun. It outlives the request.
func (a *API) startJob(w http.ResponseWriter, r *http.Request, t *tables.Table, kind string, options any, work task) error {
	log := web.LogOf(w, r, t.Log)
	j, err := a.launch(t, log, kind, options, work)
	if err != nil {
		return err
	}
	status := jobsOf(t).statusOf(j)
	log.Info("job started", "job", status.ID, "kind", kind, "options", options)
	w.Header().Set("Location", "jobs/"+status.ID)
	return a.SendJSONAs(w, http.StatusAccepted, status)
}

func (a *API) launch(t *tables.Table, log *slog.Logger, kind string, options any, work task) (*job, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	all := jobsOf(t)
	all.mu.Lock()
	defer all.mu.Unlock()
	if a.isClosing {
		return nil, tables.ErrShutDown
	}
	if len(all.latest) > 0 && all.latest[0].status.State == "running" {
		other := &all.latest[0].status
		return nil, wire.Refuse(wire.ErrorOf(errs.ErrConflict).Code,
			"the table's %s job %s is still running: wait for it, or cancel it", other.Kind, other.ID)
	}
	ctx, cancel := context.WithCancel(t.Life())
	j := &job{
		status: jobStatus{ID: strings.ToLower(rand.Text()[:12]), Kind: kind, Options: options, State: "running", Started: time.Now()},
		cancel: cancel, ended: make(chan struct{}),
	}
	all.latest = slices.Insert(all.latest[:min(len(all.latest), keptJobs-1)], 0, j)
	a.running.Go(func() { all.execute(ctx, log, j, work) })
	return j, nil
}

func (all *jobs) execute(ctx context.Context, log *slog.Logger, j *job, work task) {
	defer close(j.ended)
	defer j.cancel()
	status := &j.status
	result, err := work(ctx, func(done, total int64, result any) {
		all.mu.Lock()
		defer all.mu.Unlock()
		if status.State == "running" { // a fetch may outlast a cancelled job
			status.Done = max(status.Done, done)
			status.Total = total
			status.Result = result
		}
	})
	all.mu.Lock()
	status.Seconds = status.elapsed()
	switch {
	case err == nil:
		status.State = "done"
		status.Result = result
		status.Done = max(status.Done, status.Total)
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		status.State = "cancelled"
	default:
		status.State = "failed"
		status.Error = err.Error()
	}
	all.mu.Unlock()
	log.Info("job ended", "job", status.ID, "kind", status.Kind, "state", status.State, "error", status.Error)
}

// shownTo leaves out, for a token that has only some tables, what an eviction has counted of the others' entries.
func (s jobStatus) shownTo(r *http.Request) jobStatus {
	if s.Kind != "evict" || web.CallerOf(r).Grant.ReadsAll() {
		return s
	}
	s.Done = 0
	s.Total = 0
	if result, hasResult := s.Result.(evictResult); hasResult {
		s.Result = evictResult{amount: result.amount}
	}
	return s
}

func (s jobStatus) elapsed() float64 { return time.Since(s.Started).Round(time.Millisecond).Seconds() }

func (all *jobs) list() []*job {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Clone(all.latest)
}

func (all *jobs) statusOf(j *job) jobStatus {
	all.mu.Lock()
	defer all.mu.Unlock()
	status := j.status
	if status.State == "running" {
		status.Seconds = status.elapsed()
	}
	return status
}

func (all *jobs) find(id string) (*job, error) {
	for _, j := range all.list() {
		if j.status.ID == id {
			return j, nil
		}
	}
	return nil, web.Refuse(http.StatusNotFound, codeNoJob, "the table has no job %.40q: this server remembers its last %d", id, keptJobs)
}

func (a *API) listJobs(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	if _, err := web.QueryOf(r); err != nil {
		return err
	}
	statuses := []jobStatus{}
	for _, j := range jobsOf(t).list() {
		statuses = append(statuses, jobsOf(t).statusOf(j).shownTo(r))
	}
	return a.SendJSON(w, map[string][]jobStatus{"jobs": statuses})
}

func (a *API) describeJob(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	query, err := web.QueryOf(r, "wait")
	if err != nil {
		return err
	}
	seconds, err := web.NumberIn(query, "wait", 0, int64(jobWait.Seconds()))
	if err != nil {
		return err
	}
	j, err := jobsOf(t).find(r.PathValue("job"))
	if err != nil {
		return err
	}
	return a.sendJob(w, r, t, j, time.Duration(seconds)*time.Second)
}

func (a *API) cancelJob(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	if err := readOptions(w, r, &struct{}{}); err != nil {
		return err
	}
	j, err := jobsOf(t).find(r.PathValue("job"))
	if err != nil {
		return err
	}
	j.cancel()
	return a.sendJob(w, r, t, j, jobWait)
}

// sendJob gives a job some time to end first.
func (a *API) sendJob(w http.ResponseWriter, r *http.Request, t *tables.Table, j *job, patience time.Duration) error {
	select {
	case <-j.ended:
	case <-time.After(patience):
	case <-r.Context().Done():
	}
	return a.SendJSON(w, jobsOf(t).statusOf(j).shownTo(r))
}
