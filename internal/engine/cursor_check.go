package engine

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/cistern/cistern/internal/tiers"
)

// checker is how a long scan reads ahead in a mapped file. The first read of a block checks its CRC and bounds, which can
// cost more than using it, so another core does that for the leaf that comes next. It starts from the far end, and stops
// where it meets the cursor, so the two share the work however fast each is.
type checker struct {
	running sync.WaitGroup
	stopped atomic.Bool
}

// stop waits for it, since its version may be unmapped once the scan has ended.
func (k *checker) stop() {
	k.stopped.Store(true)
	k.running.Wait()
}

// checkAhead follows the cursor's move to a leaf. One of many cursors is left to itself.
func (c *cursor) checkAhead(q *plan) {
	if c.leaf.Mapped == nil || c.reads.Access != tiers.Sequential || c.cursors > 2 {
		return
	}
	next := c.leafAt + q.step
	last, ends := q.lastChild(c.root)
	if (last-next)*q.step < 0 || ends && next == last || q.blocksWanted(c.leaf, c.blockAt) < 2*int64(c.leaf.Len()) {
		return // not all of it is wanted
	}
	if c.checker == nil {
		c.checker = new(checker)
	}
	k, v, root, step := c.checker, c.version, c.root, q.step
	k.running.Go(func() {
		_ = v.Guarded(func() error { return k.check(root, next, -step) }) // the cursor meets any error for itself
	})
}

func (k *checker) check(root *tiers.Piece, leafAt, step int) error {
	ctx := context.Background() // nothing is fetched
	reads := tiers.Reads{Access: tiers.Sequential}
	leaf, err := root.LoadLeaf(ctx, leafAt, &reads)
	if err != nil || leaf.MayHaveLarge {
		return err
	}
	at := 0
	if step < 0 {
		at = leaf.Len() - 1
	}
	for ; at >= 0 && at < leaf.Len() && err == nil && !k.stopped.Load(); at += step {
		if block, _ := leaf.Resident(at); block != nil {
			break
		}
		_, _, err = leaf.LoadBlock(ctx, at, &reads)
	}
	return err
}
