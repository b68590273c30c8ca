package web

import (
	"bytes"
	"errors"
	"net/http"

	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/request"
)

// ErrBodyTooLarge refuses a body that is over the limit.
var ErrBodyTooLarge = wire.Refuse(wire.TooLarge, "the body is over the limit of %d MiB", wire.MaxBodyBytes>>20)

// ReadJSON fills a struct from the body, as request.Decode does.
func ReadJSON(w http.ResponseWriter, r *http.Request, into any) error {
	var body bytes.Buffer
	// A larger buffer must wait for its bytes, or a length alone could take up memory.
	body.Grow(int(min(max(r.ContentLength, 0), wire.LightBodyBytes)) + bytes.MinRead)
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, wire.MaxBodyBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return ErrBodyTooLarge
	}
	if err != nil {
		return Refuse(http.StatusRequestTimeout, wire.Unavailable, "the body did not arrive whole and in time: %v", err)
	}
	return request.Decode(body.Bytes(), into)
}
