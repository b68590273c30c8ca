package s3store

import (
	"context"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const (
	// A GET is slow once its reply has not begun after slowFactor times the usual wait, and at least minSlow.
	slowFactor = 3
	minSlow    = 100 * time.Millisecond
	// queueAllowance is added for each GET that is also waiting: in a burst, a second request would only queue too.
	queueAllowance = 2 * time.Millisecond
	// One hedge is allowed for every getsPerHedge GETs, and at most savedHedges can be saved up.
	getsPerHedge = 20
	savedHedges  = 10
	// smoothing is roughly how many recent waits the moving average covers.
	smoothing = 16
)

// hedger sends a GET again when its reply is slow to begin. The race ends at the headers, so only one body is read.
type hedger struct {
	mu      sync.Mutex
	usual   time.Duration
	waiting int
	credit  int // in GETs
}

// getRace is one GET and its hedge. The hedger's mutex guards it.
type getRace struct {
	start        time.Time
	timer        *time.Timer
	decided      bool
	cancelSecond context.CancelFunc
	second       chan *s3.GetObjectOutput // gives the hedge's reply if it won, or else nil
}

// get calls send, twice if it is slow, and returns the first reply. The caller must cancel ctx when done with the
// body.
func (h *hedger) get(ctx context.Context, send func(context.Context) (*s3.GetObjectOutput, error)) (*s3.GetObjectOutput, error) {
	firstCtx, cancelFirst := context.WithCancel(ctx)
	race := &getRace{start: time.Now()}
	h.mu.Lock()
	h.waiting++
	race.timer = time.AfterFunc(minSlow, func() {
		secondCtx, ok := h.startHedge(ctx, race)
		if !ok {
			return
		}
		reply, err := send(secondCtx)
		if err == nil && h.decide(race, true) {
			cancelFirst()
			race.second <- reply
			return
		}
		discard(reply)
		race.second <- nil
	})
	h.mu.Unlock()

	reply, err := send(firstCtx)
	if !h.decide(race, err == nil) {
		discard(reply)
		return <-race.second, nil
	}
	if race.second != nil {
		race.cancelSecond()
		<-race.second
	}
	return reply, err
}

// startHedge reports whether a race needs a second request now, and if it is too soon, looks again later.
func (h *hedger) startHedge(ctx context.Context, race *getRace) (context.Context, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if race.decided {
		return nil, false
	}
	slow := max(minSlow, slowFactor*h.usual) + time.Duration(h.waiting-1)*queueAllowance
	if early := slow - time.Since(race.start); early > 0 {
		race.timer.Reset(min(early, minSlow))
		return nil, false
	}
	if h.credit < getsPerHedge {
		return nil, false
	}
	h.credit -= getsPerHedge
	ctx, race.cancelSecond = context.WithCancel(ctx)
	race.second = make(chan *s3.GetObjectOutput, 1)
	return ctx, true
}

// decide ends a race, and reports whether the caller was the first to.
func (h *hedger) decide(race *getRace, answered bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if race.decided {
		return false
	}
	race.decided = true
	race.timer.Stop()
	h.waiting--
	if answered {
		h.usual += (time.Since(race.start) - h.usual) / smoothing
		h.credit = min(h.credit+1, savedHedges*getsPerHedge)
	}
	return true
}

func discard(reply *s3.GetObjectOutput) {
	if reply != nil {
		_ = reply.Body.Close()
	}
}
