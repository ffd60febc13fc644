package resource

import (
	"context"
	"fmt"
	"os"
	"strings"

	"keelson/agent/cri"
	"keelson/agent/plan"
	"keelson/agent/wait"
)

// A Handover stops a master's kubelet and API server in good order, when the kubelet is about to
// get another minor version. That gives every static pod a new id, and kills the old ones within a
// second: the API server would have no time to leave the load balancers.
//
// The kubelet's Unit must come next, and starts it.
type Handover struct {
	Kubelet Unit
	Runtime *cri.Client
	// Container is the API server's.
	Container string
	// Minor is the new kubelet's version, such as 1.34.
	Minor string
}

// Spec implements plan.Resource.
func (Handover) Spec() plan.Spec {
	return plan.Spec{Name: "handover to another kubelet", Effect: plan.OverSocket, Program: true, Disruptive: true}
}

// Observe implements plan.Resource.
func (h Handover) Observe(ctx context.Context, env plan.Env) (*plan.Change, error) {
	running := fmt.Sprintf("/proc/%d/exe", h.Kubelet.Systemd.Process(ctx, h.Kubelet.Name))
	if file, _ := os.Readlink(running); !strings.HasSuffix(file, " (deleted)") {
		return nil, nil // none runs, or the one that is installed
	}
	if version, _ := env.Run(ctx, running, "--version"); strings.Contains(version, "v"+h.Minor+".") {
		return nil, nil
	}
	return &plan.Change{Summary: "stop the kubelet, and let " + h.Container + " finish", Apply: func(ctx context.Context) error {
		wait.Say(ctx, "letting "+h.Container+" finish")
		return withoutKubelet(ctx, env, h.Kubelet, true, func(ctx context.Context) error { return h.Runtime.StopNamed(ctx, h.Container) })
	}}, nil
}
