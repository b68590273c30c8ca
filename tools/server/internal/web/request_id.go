package web

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"strings"
)

const (
	requestIDHeader   = "X-Request-Id"
	maxRequestIDBytes = 128
)

// NameRequest puts the request's id in its reply's header. That is the caller's own, if it is plain.
func NameRequest(w http.ResponseWriter, r *http.Request) {
	given := r.Header[requestIDHeader]
	if len(given) != 1 || !isPlainID(given[0]) {
		given = []string{newRequestID()}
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

// newRequestID is random, since a count would tell one caller of the others' traffic.
func newRequestID() string {
	var random [8]byte
	var text [2 * len(random)]byte
	binary.LittleEndian.PutUint64(random[:], rand.Uint64())
	hex.Encode(text[:], random[:])
	return string(text[:])
}
