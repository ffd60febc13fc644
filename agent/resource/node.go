package resource

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keelson/agent/failure"
	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/agent/wait"
)

// registerTime is how long a kubelet may take to register once the API answers. It
// tries every seven seconds at most.
const registerTime = 15 * time.Second

// errForgotten says that the Node has been deleted. A kubelet registers only once.
var errForgotten = errors.New("the kubelet is not registering")

// Supervised is a program that the system keeps running: a Unit or a WindowsService.
type Supervised interface {
	// While waits for something that the program should bring about, and fails at once if it crashes.
	While(ctx context.Context, env plan.Env, since time.Time, done func(context.Context) error) error
	start(ctx context.Context, env plan.Env, restart bool) error
}

// A Registration is this machine's Node, in the API.
type Registration struct {
	API     *kube.Client
	Node    *corev1.Node
	Kubelet Supervised
}

// Spec implements plan.Resource.
func (r Registration) Spec() plan.Spec {
	return plan.Spec{Name: "registration of " + r.Node.Name, Effect: plan.OverSocket}
}

// Observe implements plan.Resource.
func (r Registration) Observe(ctx context.Context, env plan.Env) (*plan.Change, error) {
	if err := r.await(ctx, env, true); !errors.Is(err, errForgotten) {
		return nil, err
	}
	return &plan.Change{Summary: "restart the kubelet, whose Node is gone", Apply: func(ctx context.Context) error {
		if err := restartKubelet(ctx, env, r.Kubelet); err != nil {
			return err
		}
		return r.await(ctx, env, false)
	}}, nil
}

func (r Registration) await(ctx context.Context, env plan.Env, mayGiveUp bool) error {
	machine, _ := env.ReadFile("/etc/machine-id")
	missingSince := time.Now()
	return r.Kubelet.While(ctx, env, time.Now(), func(ctx context.Context) error {
		var live corev1.Node
		exists, err := r.API.Get(ctx, kube.Path(r.Node), &live)
		if exists || err != nil {
			missingSince = time.Now()
		}
		switch {
		case err != nil:
			return err
		case mayGiveUp && time.Since(missingSince) > registerTime:
			return errForgotten
		case !exists:
			return wait.Transient(failure.NodeNotRegistered.New("the API server has no Node %s", r.Node.Name))
		case runtime.GOOS != "windows" && live.Status.NodeInfo.MachineID != strings.TrimSpace(string(machine)):
			// As after a reimage, until the new kubelet has reported. On Windows the id is only the host's name.
			return wait.Transient(failure.NodeNotRegistered.New("the Node %s is still another machine's, with the id %s", r.Node.Name, live.Status.NodeInfo.MachineID))
		}
		return nil
	})
}
