package server

import (
	"context"
	"net/http"
	"slices"

	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/schema"
)

// How many times its size a block takes on its way to a client.
const (
	// plainCopies are the block, its row's values, and their encoding in a buffer that may have doubled.
	plainCopies = 4
	// nestedCopies allows for a Go value for each item of a list, which may be stored in a byte.
	nestedCopies = 32
)

func newReadBudget(bytes int64) *engine.Budget {
	return engine.NewBudget(bytes, refuse(http.StatusTooManyRequests, wire.Busy,
		"the server is at its limit of %d MiB for the reads under way: try again", bytes>>20))
}

// claim starts a request's claim on the memory for reads, which must be ended. decoded are the columns that it turns
// into Go values.
func (s *Server) claim(ctx context.Context, decoded []schema.Column) *engine.Claim {
	if slices.ContainsFunc(decoded, func(c schema.Column) bool { return c.Type.Kind.Nested() }) {
		return s.readBudget.Claim(ctx, nestedCopies)
	}
	return s.readBudget.Claim(ctx, plainCopies)
}
