package steps

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"keelson/agent/wait"
)

func TestAServiceIsSeenSoonAfterItWorks(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		// A try that starts before rules is never answered. Any other is, after latency.
		rules, latency, within time.Duration
		mostTries              int32
	}{
		"it works already":        {latency: 5 * ms, within: 5 * ms, mostTries: 1},
		"the rules come soon":     {rules: 250 * ms, latency: 5 * ms, within: 455 * ms, mostTries: 3},
		"the rules come late":     {rules: 20 * time.Second, latency: 5 * ms, within: 20700 * ms, mostTries: 110},
		"the masters are distant": {latency: 700 * ms, within: 700 * ms, mostTries: 4},
		"the machine is loaded":   {latency: 3 * time.Second, within: 6500 * ms, mostTries: 35},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			var tries atomic.Int32
			began := time.Now()
			healthy := insistent(func(ctx context.Context) error {
				tries.Add(1)
				var answer <-chan time.Time
				if time.Since(began) >= c.rules {
					answer = time.After(c.latency)
				}
				select {
				case <-answer:
					return nil
				case <-ctx.Done():
					return ctx.Err()
				}
			})
			err := wait.Brisk.Until(ctx, func() error { return wait.Transient(healthy(ctx)) })
			if took := time.Since(began); err != nil || took > c.within || tries.Load() > c.mostTries {
				t.Errorf("%s: %v after %s and %d tries, want success within %s and %d", name, err, took, tries.Load(), c.within, c.mostTries)
			}
		})
	}
}

func TestAServiceThatStallsIsGivenUpWithItsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalled := errors.New("no answer")
		healthy := insistent(func(ctx context.Context) error {
			<-ctx.Done()
			return stalled
		})
		for _, want := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second, 8 * time.Second} {
			began := time.Now()
			if err := healthy(t.Context()); !errors.Is(err, stalled) || time.Since(began) != want {
				t.Errorf("got %v after %s, want %v after %s", err, time.Since(began), stalled, want)
			}
		}
	})
}
