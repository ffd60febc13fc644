package steps

import (
	"context"

	"keelson/agent/failure"
	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/manifests"
)

// addons lets workers join, and gives the cluster Services and names.
func (p *planner) addons() {
	// The tokens come last: a worker that can sign in can then do all that it needs.
	tokens := p.BootstrapTokens()
	p.step("access", needs(manifests.APIServer), append(p.objects(append(manifests.Bindings(), tokens...)),
		resource.RevokedTokens{API: p.api, Selector: manifests.ManagedSelector, Keep: tokens},
		resource.Object{API: p.api, Object: manifests.PermissiveBinding(), Fields: manifests.Fields, Absent: !p.ControlPlane.PermissiveRBAC})...)

	p.step(manifests.KubeProxy, needs(manifests.APIServer), p.objects(p.KubeProxyAddon())...)
	p.step(manifests.CoreDNS, needs(manifests.APIServer), p.objects(p.CoreDNSAddon())...)

	// A running kube-proxy also shows that the controllers and the scheduler do their work.
	health := &kube.Client{Server: manifests.KubeProxyHealthURL}
	p.step("services", needs(manifests.KubeProxy, "image."+manifests.KubeProxy, manifests.ControllerManager, manifests.Scheduler), resource.RunningPod{
		Name: manifests.KubeProxy, Runtime: p.runtime, Labels: map[string]string{"k8s-app": manifests.KubeProxy}, Kubelet: p.kubeletUnit(),
		Healthy: func(ctx context.Context) error { return health.Healthy(ctx, "/livez") },
		Crashes: failure.AddonFailed, Late: failure.AddonFailed,
	})
}

func (p *planner) objects(objects []kube.Object) []plan.Resource {
	resources := make([]plan.Resource, len(objects))
	for i, object := range objects {
		resources[i] = resource.Object{API: p.api, Object: object, Fields: manifests.Fields}
	}
	return resources
}
