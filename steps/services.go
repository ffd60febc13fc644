package steps

import (
	"context"
	"net/netip"
	"time"

	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/agent/kube"
	"keelson/agent/resource"
	"keelson/manifests"
)

// services tries a Service, because kube-proxy says that it is healthy before it has written
// a rule. That it runs also shows that the controllers and the scheduler work.
func (p *planner) services() {
	service := &kube.Client{Server: "https://" + netip.AddrPortFrom(p.Network.APIServiceIP(), config.APIPort).String(), CAFile: manifests.ClusterCAFile}
	p.step("services", needs(manifests.KubeProxy, "image."+manifests.KubeProxy, manifests.ControllerManager, manifests.Scheduler), resource.RunningPod{
		Name: manifests.KubeProxy, Runtime: p.runtime, Labels: map[string]string{"k8s-app": manifests.KubeProxy}, Kubelet: p.kubeletUnit(),
		Healthy: insistent(func(ctx context.Context) error { return service.Healthy(ctx, "/livez") }),
		Crashes: failure.AddonFailed, Late: failure.AddonFailed,
	})
}

// insistent returns the first result of tries that overlap. A connection that is opened before
// kube-proxy has its rules may never be answered, and cannot be told from one that is only slow.
// So a new try soon starts, and the earlier ones go on.
//
// A call gives up after a second, so that its caller can look for a crash. The next one
// then has twice as long, so that a slow server passes in the end. Calls must not overlap.
func insistent(try func(context.Context) error) func(context.Context) error {
	const pause, longest = 200 * time.Millisecond, 8 * time.Second
	patience := time.Second
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		first := make(chan error, 1)
		for {
			go func() {
				select {
				case first <- try(ctx):
				default:
				}
			}()
			select {
			case err := <-first:
				if ctx.Err() != nil {
					patience = min(2*patience, longest)
				}
				return err
			case <-time.After(pause):
			}
		}
	}
}
