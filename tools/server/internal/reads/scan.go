package reads

import (
	"mime"
	"net/http"
	"path"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/tools/server/internal/request"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// A scan gathers at most so many bytes of rows at a time. Arrow's readers prefer long record batches.
const (
	textChunkBytes  = 256 << 10
	arrowChunkBytes = 512 << 10
	// Row groups end where chunks do, so this is below any server's limit: each then makes the same file.
	parquetChunkBytes = 64 << 10
)

var (
	scanTypes        = []string{web.TypeNDJSON, web.TypeJSONL, web.TypeJSON, web.TypeArrow, web.TypeCSV, web.TypeParquet}
	typesByExtension = map[string]string{".csv": web.TypeCSV, ".parquet": web.TypeParquet}

	postParameters = []string{"columns", "version", "int64", "exact_csv"}
	getParameters  = slices.Concat(request.ScanParameters, postParameters)

	// To pass over a body would be to send rows that it leaves out.
	errBodyInGet = errs.Invalid("a GET has no body: use parameters, or POST")
)

// scan is a request for one, from a body or a URL.
type scan struct {
	request.Scan
	parameters web.Parameters
	style      style
	table      *tables.Table
	request    *http.Request
}

// Scan sends the rows of the body's queries.
func (a *API) Scan(w http.ResponseWriter, r *http.Request, t *tables.Table) (err error) {
	s := &scan{table: t, request: r}
	s.style, err = readQuery(r, &s.parameters, postParameters, scanTypes...)
	if err != nil {
		return err
	}
	if err := web.ReadJSON(w, r, &s.Scan); err != nil {
		return err
	}
	return a.streamScan(w, s)
}

// ScanByURL sends the rows that the parameters ask for. The path's extension, if it has one, chooses their type.
func (a *API) ScanByURL(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	s := &scan{table: t, request: r}
	extension := path.Ext(r.URL.Path)
	if err := s.readURL(extension); err != nil {
		return err
	}
	if extension == "" {
		w.Header().Set("Vary", "Accept")
	} else {
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": t.Name + extension}))
	}
	send := a.streamScan
	if needsFile(r) {
		send = a.sendFromFile
	}
	err := send(w, s)
	if err != nil {
		w.Header().Del("Content-Disposition") // a browser would save the error as the table
	}
	return err
}

func (s *scan) readURL(extension string) (err error) {
	if s.request.ContentLength != 0 {
		return errBodyInGet
	}
	if err := s.parameters.Parse(s.request.URL.RawQuery, getParameters...); err != nil {
		return err
	}
	mediaType := typesByExtension[extension]
	if mediaType == "" {
		mediaType, err = web.Negotiate(s.request, scanTypes...)
		if err != nil {
			return err
		}
	}
	s.style, err = styleOf(mediaType, &s.parameters)
	if err != nil {
		return err
	}
	s.Scan, err = request.ScanFromQuery(s.parameters.Others)
	return err
}

func (a *API) streamScan(w http.ResponseWriter, s *scan) error {
	return web.Read(s.request.Context(), w, s.table, s.parameters.Version, func(c *table.Call, v *tables.Version) error {
		return a.writeScan(a.NewStream(w, s.style.contentType()), s, c, v)
	})
}

func (a *API) writeScan(out destination, s *scan, c *table.Call, v *tables.Version) error {
	p, err := project(v, s.parameters.Columns, s.Columns)
	if err != nil {
		return err
	}
	queries, err := s.Compile(v.Schema)
	if err != nil {
		return err
	}
	claim := a.Limits.Memory.Claim(s.request.Context())
	defer claim.End()
	rows := p.borrowVectors()
	defer p.returnVectors(rows)

	reply := newReply(out, claim, s.style, p, false)
	chunkBytes := min(a.Limits.ChunkBytes, chunkBytesOf(s.style.mediaType))
	err = reply.end(c.ScanFirstRows(claim, queries, s.MaxRows(), rows, chunkBytes, func(rows *batch.Vectors) error {
		if err := s.table.CheckLive(v); err != nil {
			return err
		}
		return reply.add(rows)
	}))
	if !out.Begun() {
		c.DiscardRows()
	}
	return err
}

func chunkBytesOf(mediaType string) int {
	switch mediaType {
	case web.TypeArrow:
		return arrowChunkBytes
	case web.TypeParquet:
		return parquetChunkBytes
	default:
		return textChunkBytes
	}
}
