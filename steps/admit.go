package steps

import (
	"context"
	"os"

	"keelson/agent/failure"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/agent/wait"
	"keelson/certs"
	"keelson/manifests"
)

// access lets workers ask to join, and runs the service that answers them.
func (p *planner) access() {
	resources := p.absent(manifests.AutomaticApprovals(), nil)
	// The tokens come last: a worker that can sign in can then do all that it needs.
	tokens := p.BootstrapTokens()
	p.step("access", needs(apiReady), append(append(resources, p.objects(append(manifests.Bindings(), tokens...))...),
		resource.RevokedTokens{API: p.api, Listing: p.listing, Keep: tokens},
		resource.Object{API: p.api, Object: p.EntraAdminBinding(), Fields: manifests.Fields, Absent: !p.HasEntraAdmins()},
		resource.Object{API: p.api, Object: manifests.WindowsProxyBinding(), Fields: manifests.Fields, Absent: !p.ControlPlane.HasWindows()},
		resource.Object{API: p.api, Object: manifests.PermissiveBinding(), Fields: manifests.Fields, Absent: !p.ControlPlane.PermissiveRBAC})...)

	policy := resource.File{Path: manifests.AdmitPolicyFile, Content: p.AdmitPolicyText(), Access: resource.Public}
	p.step("admit", needs("access", "agent"), append([]plan.Resource{policy}, p.service(resource.Unit{
		Name: manifests.AdmitUnit, Fails: failure.AdmitFailed, Healthy: admitAtWork,
		Names: uses(manifests.AdmitUnit, manifests.Agent, policy.Path, manifests.ClusterCAFile, manifests.CertFile(certs.Admit), manifests.KeyFile(certs.Admit)),
	}, manifests.AdmitService())...)...)
}

func admitAtWork(context.Context) error {
	switch state, err := os.ReadFile(manifests.AdmitStateFile); {
	case err != nil:
		return wait.Transient(failure.AdmitFailed.New("it has not reached the API server yet"))
	case len(state) > 0:
		return wait.Transient(failure.AdmitFailed.New("%s", state))
	}
	return nil
}
