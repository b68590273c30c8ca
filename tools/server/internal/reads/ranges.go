package reads

import (
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// Polars reads a URL as it would a file: it asks for the length or the end, and then for ranges, with nothing to say which
// version they are of. So such a scan is spooled whole, and its URL is tied to a version until a reader opens it again.

// quietTime is how long a URL must have gone unread before it may move to another version.
const quietTime = 10 * time.Second

func needsFile(r *http.Request) bool {
	wanted := web.Header(r, "Range")
	return r.Method == http.MethodHead || wanted != "" && wanted != "bytes=0-"
}

// opensFile reports whether a request starts a reading, or has the bytes that it goes on from checked by their ETag.
// Polars asks for the first byte if a HEAD fails.
func opensFile(r *http.Request) bool {
	wanted := web.Header(r, "Range")
	return r.Method == http.MethodHead || strings.HasPrefix(wanted, "bytes=-") || wanted == "bytes=0-0" || r.Header["If-Range"] != nil
}

func conflict(format string, args ...any) error {
	return web.Refuse(http.StatusConflict, "conflict", format, args...)
}

func (a *API) sendFromFile(w http.ResponseWriter, s *scan) error {
	d, err := a.downloads.enter(s)
	if err != nil {
		return err
	}
	defer a.downloads.leave(d)
	file, err := a.fileFor(w, s, d)
	if err != nil {
		return err
	}
	defer a.downloads.endSending(d)
	header := w.Header()
	header.Set("Content-Type", s.style.contentType())
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("ETag", file.etag())
	http.ServeContent(impatientWriter{w, a.ClientTimeout}, s.request, "", time.Time{}, io.NewSectionReader(file.file, 0, file.size))
	return nil
}

// fileFor returns the spool that a request is to be answered from, and must be followed by endSending.
func (a *API) fileFor(w http.ResponseWriter, s *scan, d *download) (*spool, error) {
	ctx := s.request.Context()
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	opens := opensFile(s.request)
	version := s.parameters.Version
	if isFixed := version != "" && !strings.HasPrefix(version, catalog.EditionPrefix); !opens && !isFixed {
		version = d.version
		if version == "" {
			return nil, conflict("this server cannot tell which version the range is of: start again, or name a version in the URL")
		}
	}
	err := web.Read(ctx, w, s.table, version, func(c *table.Call, v *tables.Version) error {
		if err := a.moveTo(d, v, opens); err != nil {
			return err
		}
		if d.spool != nil {
			return s.table.CheckLive(v)
		}
		return a.fill(d, opens, func(out *spool) error { return a.writeScan(out, s, c, v) })
	})
	if err != nil {
		return nil, err
	}
	a.downloads.startSending(d)
	return d.spool, nil
}

// moveTo ties a download to a version, unless a reader may be part-way through another.
func (a *API) moveTo(d *download, v *tables.Version, opens bool) error {
	// A reload can give a name to another table, with the same numbers.
	commit := v.Manifest.TableID + "/" + v.Manifest.WriteID + "/" + v.Name()
	switch {
	case commit == d.commit:
		return nil
	case d.commit != "" && !opens:
		return errFileChanged
	case !a.downloads.dropIfQuiet(d):
		return conflict("this URL is being read by ranges at version %s: add version=%s to it, or try again in %s", d.version, v.Name(), quietTime)
	}
	d.version = v.Name()
	d.commit = commit
	d.etag = ""
	return nil
}

var errFileChanged = conflict("the file has changed since its reading began: start again")

// fill gives a download its spool, which must have the same bytes as any that a reading began with.
func (a *API) fill(d *download, opens bool, write func(*spool) error) error {
	out, err := newSpool(&a.downloads, a.MaxSpoolBytes)
	if err != nil {
		return err
	}
	defer func() {
		if d.spool != out {
			a.downloads.discard(out)
		}
	}()
	if err := write(out); err != nil {
		return err
	}
	if !opens && d.etag != "" && d.etag != out.etag() {
		return errFileChanged
	}
	d.spool = out
	d.etag = out.etag()
	return nil
}

// impatientWriter gives each write a deadline, as a web.Stream does.
type impatientWriter struct {
	http.ResponseWriter
	timeout time.Duration
}

func (w impatientWriter) Write(p []byte) (int, error) {
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(w.timeout)) // a test's recorder has none
	n, err := w.ResponseWriter.Write(p)
	if err == nil {
		_ = control.SetWriteDeadline(time.Time{})
	}
	return n, err
}
