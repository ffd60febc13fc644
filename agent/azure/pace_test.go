package azure

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	"keelson/agent/failure"
	"keelson/agent/wait"
)

func TestABriskCallerDoesNotReachAServiceThatFailed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		refuse http.HandlerFunc
		kind   failure.Kind
		pause  time.Duration
	}{
		"throttled":         {armError(429, "TooManyRequests", "Retry-After", "2"), failure.AzureThrottled, 2 * time.Second},
		"a role on its way": {armError(403, "AuthorizationFailed"), failure.AzureForbidden, time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStandIn(t)
			s.on(nicsPath, c.refuse)
			client := s.client()
			wantFailure(t, errOf(client.Masters(t.Context())), c.kind, heals, "the message")
			s.on(nicsPath, answer(200, `{"value":[]}`))
			wantFailure(t, errOf(client.Gone(t.Context(), setName+"000000")), c.kind, heals, "the message")

			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			tries := 0
			must(t, wait.Brisk.Until(ctx, func() error { tries++; return errOf(client.Masters(ctx)) }))
			seen := s.requests(setPath)
			if gap := seen[1].at.Sub(seen[0].at); len(seen) != 2 || gap < c.pause || tries < 3 {
				t.Errorf("%d tries made %d requests, %s apart; want many tries and 2 requests, %s apart", tries, len(seen), gap, c.pause)
			}
		})
	}
}

func TestTheMetadataServiceGetsFiveRequestsASecond(t *testing.T) {
	t.Parallel()
	s := newStandIn(t)
	s.on(networkPath, answer(200, oneInterface))
	client, start := s.client(), time.Now()
	var calls sync.WaitGroup
	for range 11 {
		calls.Go(func() { same(t, "error", errOf(client.Interfaces(t.Context())), nil) })
	}
	calls.Wait()
	for i, r := range s.requests(networkPath) {
		if after := r.at.Sub(start); after < time.Duration(i/5)*time.Second {
			t.Errorf("request %d came after only %s", i+1, after)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	inAMinute := time.Now().Add(time.Minute).UTC().Format(http.TimeFormat)
	for value, want := range map[string]time.Duration{"120": 2 * time.Minute, inAMinute: time.Minute, "": 0, "-60": 0, "soon": 0, "99999999999999999": 0} {
		same(t, value, retryAfter(http.Header{"Retry-After": {value}}).Round(time.Minute), want)
	}
}

func TestAHoldIsNotShortenedAndIsFinalOnlyForItsOwnRequest(t *testing.T) {
	var p pace
	first := errors.New("first")
	_ = p.hold("a", first, time.Minute)
	_ = p.hold("b", errors.New("second"), 0)
	same(t, "for the same request", p.held("a"), first)
	same(t, "for another", p.held("b"), wait.Transient(first))
}

func TestASilentServerIsGivenUp(t *testing.T) {
	s := newStandIn(t)
	s.on(nicsPath, hang)
	client := s.client()
	client.arm.timeout = 100 * time.Millisecond
	wantFailure(t, errOf(client.Masters(t.Context())), failure.AzureUnreachable, heals, "no answer for 100ms")
}

func TestACallerWhoGivesUpHoldsNobodyBack(t *testing.T) {
	s := newStandIn(t)
	ctx, cancel := context.WithCancel(t.Context())
	s.on(networkPath, func(w http.ResponseWriter, r *http.Request) { cancel(); hang(w, r) })
	client := s.client()
	same(t, "cancelled", errors.Is(errOf(client.Interfaces(ctx)), context.Canceled), true)
	s.on(networkPath, answer(200, oneInterface))
	must(t, errOf(client.Interfaces(t.Context())))
}
