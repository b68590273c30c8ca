package web

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
)

const (
	requestIDHeader   = "X-Request-Id"
	maxRequestIDBytes = 128
	madeIDBytes       = 16
	idsAtATime        = 64
)

// NameRequest puts the request's id in its reply's header. That is the caller's own, if it is plain.
func NameRequest(w http.ResponseWriter, r *http.Request) {
	given := r.Header[requestIDHeader]
	if len(given) != 1 || !isPlainID(given[0]) {
		given = newRequestID()
	}
	w.Header()[requestIDHeader] = given
}

// RequestID returns what NameRequest chose.
func RequestID(w http.ResponseWriter) string { return w.Header().Get(requestIDHeader) }

// isPlainID allows what proxies make, and nothing that means something in a log, a terminal or a page.
func isPlainID(id string) bool {
	isOther := func(r rune) bool {
		return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && !strings.ContainsRune("-_.:/+=", r)
	}
	return id != "" && len(id) <= maxRequestIDBytes && !strings.ContainsFunc(id, isOther)
}

// spareIDs has ids that no request has had. They are made many at a time, so that a get need not allocate.
var spareIDs = sync.Pool{New: func() any { return new([]string) }}

// newRequestID returns a header's list of one id. It is random, since a count would tell one caller of the others' traffic.
func newRequestID() []string {
	spare := spareIDs.Get().(*[]string)
	defer spareIDs.Put(spare)
	if len(*spare) == 0 {
		*spare = makeRequestIDs()
	}
	id := (*spare)[:1:1]
	*spare = (*spare)[1:]
	return id
}

func makeRequestIDs() []string {
	var random [idsAtATime * madeIDBytes / 2]byte
	for piece := range slices.Chunk(random[:], 8) {
		binary.LittleEndian.PutUint64(piece, rand.Uint64())
	}
	text := hex.EncodeToString(random[:])
	ids := make([]string, idsAtATime)
	for i := range ids {
		ids[i] = text[i*madeIDBytes:][:madeIDBytes]
	}
	return ids
}
