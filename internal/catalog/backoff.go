package catalog

import (
	"context"
	"crypto/rand"
	"fmt"
	"math/big"
	"time"

	"github.com/cistern/cistern/internal/ctxwait"
	"github.com/cistern/cistern/internal/errs"
)

// pause sleeps for a random time between window/2 and window, so that competing writers do not retry in step.
func pause(ctx context.Context, window time.Duration) error {
	// Unlike math/rand's, this source can be seeded by the simulation.
	jitter, err := rand.Int(rand.Reader, big.NewInt(int64(window/2)+1))
	if err != nil {
		return err
	}
	return ctxwait.Sleep(ctx, window/2+time.Duration(jitter.Int64()))
}

const (
	maxRereads    = 32
	rereadBackoff = 2 * time.Millisecond
)

// beforeReread backs off before retrying a read whose objects a collector deleted. The first retry is immediate.
func beforeReread(ctx context.Context, rereads int) error {
	switch rereads {
	case 0:
		return nil
	case maxRereads:
		return fmt.Errorf("%w: %d times in a row, a version was collected while it was being read", errs.ErrBusy, rereads)
	default:
		return pause(ctx, rereadBackoff*time.Duration(rereads))
	}
}
