package adminapi

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

const (
	requestHeader      = "Cistern-Request"
	rememberedRequests = 1024
)

// changeRequests remembers the ids of the latest changes. When a connection drops, a browser sends its request again
// unasked. The copy would be refused, and so report that nothing changed, of a commit that had landed.
type changeRequests struct {
	mu   sync.Mutex
	seen [][sha256.Size]byte // oldest first
}

// once refuses the second copy of a request that has an id.
func (c *changeRequests) once(handle web.Handler) web.Handler {
	return func(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
		if id := web.Header(r, requestHeader); id != "" && !c.add(id) {
			return fmt.Errorf("%w: this request came twice, and the reply to the first was lost", errs.ErrCommitUnknown)
		}
		return handle(w, r, t)
	}
}

// add reports whether an id is new.
func (c *changeRequests) add(id string) bool {
	digest := sha256.Sum256([]byte(id)) // of a bounded size
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.Contains(c.seen, digest) {
		return false
	}
	if len(c.seen) == rememberedRequests {
		c.seen = c.seen[1:]
	}
	c.seen = append(c.seen, digest)
	return true
}
