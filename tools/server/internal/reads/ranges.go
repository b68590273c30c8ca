package reads

import (
	"crypto/sha256"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// Polars reads a URL as it would a file: it asks for the length or the end, and then for ranges. So such a scan is
// spooled whole. Polars sends no If-Match or If-Range, and follows a redirect anew for each range, so only the URL can
// keep its ranges to one version.

func needsFile(r *http.Request) bool {
	return r.Method == http.MethodHead || wantsPart(r)
}

func wantsPart(r *http.Request) bool {
	wanted := web.Header(r, "Range")
	return wanted != "" && wanted != "bytes=0-"
}

// couldMixVersions reports whether a request is for a part of a file that may have changed since the reader's last.
func (s *scan) couldMixVersions() bool {
	version := s.parameters.Version
	mayMove := version == "" || strings.HasPrefix(version, catalog.EditionPrefix)
	return mayMove && wantsPart(s.request) && web.Header(s.request, "If-Range") == ""
}

func (a *API) sendFromFile(w http.ResponseWriter, s *scan) error {
	return web.Read(s.request.Context(), w, s.table, s.parameters.Version, func(c *table.Call, v *tables.Version) error {
		if s.couldMixVersions() {
			return errs.Invalid("the ranges of a file must all be of one version: put version=%s in the URL, or read it with a plain GET", v.Name())
		}
		// A reload can give a name to another table, with the same numbers.
		commit := v.Manifest.TableID + "/" + v.Manifest.WriteID + "/" + v.Name()
		d := a.downloads.enter(sha256.Sum256([]byte(s.table.Name + " " + commit + " " + s.style.mediaType + " " + s.request.URL.RawQuery)))
		defer a.downloads.leave(d)
		if err := a.fill(d, s, c, v); err != nil {
			return err
		}
		header := w.Header()
		header.Set("Content-Type", s.style.contentType())
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("ETag", d.spool.etag())
		http.ServeContent(impatientWriter{w, a.ClientTimeout}, s.request, "", time.Time{}, io.NewSectionReader(d.spool.file, 0, d.spool.size))
		return nil
	})
}

// fill gives a download its spool, unless it has one.
func (a *API) fill(d *download, s *scan, c *table.Call, v *tables.Version) error {
	ctx := s.request.Context()
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if d.spool != nil {
		return s.table.CheckLive(v)
	}
	out, err := newSpool(&a.downloads, a.MaxSpoolBytes)
	if err != nil {
		return err
	}
	defer func() {
		if d.spool == nil {
			a.downloads.discard(out)
		}
	}()
	if err := a.writeScan(out, s, c, v); err != nil {
		return err
	}
	d.spool = out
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
