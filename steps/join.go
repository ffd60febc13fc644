package steps

import (
	"context"

	"keelson/agent/failure"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/agent/wait"
	"keelson/certs"
	"keelson/manifests"
)

// join checks a worker's way to the API server before its kubelet starts, so that
// a failure names the broken link and not the kubelet. It then replaces those of the
// kubelet's certificates that will not do.
func (p *planner) join() {
	token := p.tokenAPI()
	p.step("api", needs("host.reboot"), resource.Check{
		Name: "the API server resolves, connects, verifies and knows this node",
		Wait: func(ctx context.Context, env plan.Env) error {
			return wait.Brisk.Until(ctx, func() error {
				// A node that has joined no longer depends on its pool's token.
				if env.Exists(manifests.KubeletClientFile) {
					if err := p.api.Authenticate(ctx); err == nil || failure.Of(err).Kind != failure.APIUnauthorized {
						return p.azure.ExplainDrop(ctx, err)
					}
				}
				return p.azure.ExplainDrop(ctx, token.Authenticate(ctx))
			})
		},
	}, resource.KubeletCertificates{
		ClientFile: manifests.KubeletClientFile, ServingFile: manifests.KubeletServerFile, Kubeconfig: manifests.KubeletKubeconfigFile,
		Client: certs.KubeletLeaf(p.Name), API: p.freshAPI(), Trusted: []byte(p.TrustedCA()), Batch: p.Rotation.Batch, BatchFile: manifests.KubeletBatchFile,
	})
}
