package steps

import (
	"context"

	"keelson/agent/failure"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/certs"
	"keelson/manifests"
)

// apiReady is the step after which the API server is ready. On a new master, the API server's own step ends a little sooner.
const apiReady = manifests.APIServer + ".ready"

// controlPlane runs the three static pods. The controllers start once the API server answers: any
// sooner, they would miss their first election. They are judged once it is ready, as they cannot work before.
func (p *planner) controlPlane() {
	p.apiServer()
	controller := func(c manifests.ControlPlaneComponent, leaf string) {
		manifest := c.Component + ".manifest"
		p.staticPod(manifest, c, needs(manifests.APIServer), []plan.Resource{p.kubeconfig(leaf)})
		p.step(c.Component, needs(manifest, apiReady), p.runningController(c))
	}
	controller(p.ControllerManagerComponent(), certs.ControllerManager)
	controller(p.SchedulerComponent(), certs.Scheduler)
}

func (p *planner) apiServer() {
	c, member := p.APIServerComponent(), p.encryptionMember()
	before, resources := p.encryption(member)
	authentication, problems := p.Authentication()
	// Claims and prefixes are the user's text, so nothing in the file is taken for a path.
	resources = append(resources, resource.File{Path: manifests.AuthenticationFile, Content: authentication, Access: resource.Public})

	theirs := func(flag string) bool {
		_, written := p.ControlPlane.APIServerFlags.Lookup(flag)
		return written != ""
	}
	if c.Flags["--audit-policy-file"] != "" && !theirs("--audit-policy-file") {
		policy, own, more := p.AuditPolicy()
		file := resource.File{Path: manifests.AuditPolicyFile, Content: policy, Access: resource.Public}
		if own {
			file.Access = resource.Private
		}
		resources, problems = append(resources, file), append(problems, more...)
	}
	if !theirs("--admission-control-config-file") {
		resources = append(resources, p.settings(manifests.AdmissionFile, manifests.Admission()))
	}
	if p.ControlPlane.Entra != nil && p.EntraIssuer() == "" {
		resources = append(resources, resource.Check{Name: "Entra's directory", Wait: func(context.Context, plan.Env) error {
			return plan.Warning(failure.SignInOff.New("neither controlPlane.entra.tenantID nor azure.tenantID is set"))
		}})
	}
	p.problems = append(p.problems, problems...)
	// The admin is told which of its checks fail, and the later steps reuse the connection.
	start := &resource.HeadStart{APIServer: p.runningPod(c, p.api), API: p.api, Controller: manifestOf(manifests.ControllerManager), Objects: p.HeadStart}
	manifest := c.Component + ".manifest"
	p.staticPod(manifest, c, append(before, "kubelet"), resources)
	// It is judged only once etcd serves, or it would take the blame for that.
	p.step(c.Component, p.planned(manifest, "etcd.founding"), start.Begin())
	p.step(apiReady, needs(manifests.APIServer), start)
	p.step("head-start", needs(apiReady), p.absent(p.HeadStartRights(), p.listing)...)
	p.storedSecrets(member, manifests.EncryptionFile, manifests.AuditPolicyFile, manifests.AdmissionFile)
}

func (p *planner) kubeconfig(leaf string) plan.Resource {
	return p.settings(manifests.KubeconfigFile(leaf), p.CertKubeconfig(leaf))
}
