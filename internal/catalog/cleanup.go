package catalog

import (
	"context"
	"time"

	"github.com/cistern/cistern/internal/ctxwait"
	"github.com/cistern/cistern/store"
)

// cleanupTimeout bounds the work that goes on after the caller gives up, such as learning a swap's outcome.
const cleanupTimeout = 30 * time.Second

// Discard deletes objects that nothing refers to, even if ctx has ended. A failure only leaves garbage.
func Discard(ctx context.Context, st store.Store, paths ...string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	_ = st.Delete(ctx, paths)
}

// Linger returns a context that ends a while after ctx does, for work that is better finished than abandoned.
func Linger(ctx context.Context) (context.Context, context.CancelFunc) {
	return ctxwait.Outlast(ctx, cleanupTimeout)
}
