package resource

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"keelson/agent/host"
	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/agent/wait"
)

// A countedKubelet never crashes.
type countedKubelet struct{ restarts int }

func (*countedKubelet) While(ctx context.Context, _ plan.Env, _ time.Time, done func(context.Context) error) error {
	return wait.Brisk.Until(ctx, func() error { return done(ctx) })
}

func (k *countedKubelet) start(context.Context, plan.Env, bool) error {
	k.restarts++
	return nil
}

func TestOnlyAKubeletThatWaitedLongForItsClientCertificateIsRestarted(t *testing.T) {
	for _, c := range []struct {
		after    time.Duration
		serving  bool
		restarts int
	}{{0, false, 0}, {5 * time.Second, false, 0}, {40 * time.Second, false, 1}, {40 * time.Second, true, 0}} {
		synctest.Test(t, func(t *testing.T) {
			env, kubelet := plan.Env{Host: &host.Host{Root: t.TempDir(), Log: zap.NewNop()}}, &countedKubelet{}
			time.AfterFunc(c.after, func() { _ = env.WriteFile("/granted", nil, Public) }) // or the wait runs out
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			// Without its authority's file, the client sends nothing.
			api := &kube.Client{Server: "https://127.0.0.1:1", CAFile: env.Path("/missing")}
			change, err := Admission{File: "/granted", Serving: c.serving, API: api, Kubelet: kubelet}.Observe(ctx, env)
			if change != nil {
				err = change.Apply(ctx)
			}
			if err != nil || kubelet.restarts != c.restarts {
				t.Errorf("%+v: got %d restarts, and %v", c, kubelet.restarts, err)
			}
		})
	}
}
