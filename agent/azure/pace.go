package azure

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"

	"keelson/agent/wait"
)

const (
	// The metadata service allows five requests a second, and the window is wider because
	// they do not arrive as evenly as they leave. Resource Manager gets the same ration:
	// its 25 a second are shared by all masters and the cloud controller.
	ration       = 5
	rationWindow = 1100 * time.Millisecond

	shortestHold = time.Second
	longestHold  = time.Hour
)

// A pace decides when a service may be sent a request.
type pace struct {
	rationed bool

	mu    sync.Mutex
	turns [ration]time.Time // of the latest requests, oldest first
	until time.Time
	cause error
	about string // the request that met the cause
}

// admit waits for a request's turn, unless the service is being left alone.
func (p *pace) admit(ctx context.Context, request string) error {
	if err := p.held(request); err != nil || !p.rationed {
		return err
	}
	select {
	case <-ctx.Done():
		return nil // the request fails unsent, and is reported as any other that is cut short
	case <-time.After(time.Until(p.takeTurn())):
		return p.held(request)
	}
}

func (p *pace) takeTurn() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	turn := time.Now()
	if free := p.turns[0].Add(rationWindow); free.After(turn) {
		turn = free
	}
	copy(p.turns[:], p.turns[1:])
	p.turns[ration-1] = turn
	return turn
}

func (p *pace) held(request string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case !time.Now().Before(p.until):
		return nil
	case request != p.about:
		return wait.Transient(p.cause) // what is final for one request may not be for another
	}
	return p.cause
}

// hold leaves the service alone for at least the pause that it asked for, and returns
// cause. The jitter keeps masters that were refused together from returning together.
func (p *pace) hold(request string, cause error, asked time.Duration) error {
	pause := min(max(asked, shortestHold), longestHold)
	until := time.Now().Add(pause + rand.N(pause/5))
	p.mu.Lock()
	defer p.mu.Unlock()
	if until.After(p.until) {
		p.until, p.cause, p.about = until, cause, request
	}
	return cause
}

// retryAfter reads the pause that an answer asks for, in seconds or as a date.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	return 0
}
