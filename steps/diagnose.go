package steps

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"

	"keelson/agent/config"
	"keelson/agent/cri"
	"keelson/agent/download"
	"keelson/agent/etcd"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/agent/probe"
	"keelson/agent/resource"
	"keelson/agent/systemd"
	"keelson/agent/wait"
	"keelson/agent/windows"
	"keelson/manifests"
)

// Diagnosis returns the node's plan with the checks that a run has no need of. It is never applied.
func Diagnosis(n *config.Node, facts host.Facts, text []byte) (*plan.Plan, error) {
	p, err := buildSound(n, facts, Request{Text: text, diagnosis: true})
	if err != nil {
		return nil, err
	}
	certificates := inventory(p.steps)
	p.checkCloud()
	p.checkCluster()
	p.checkPods()
	p.ground(certificates, n.System.ContainerdFolder)
	return &plan.Plan{Guards: append(p.guards(), p.refusals...), Steps: p.steps}, nil
}

// Remains returns what can be checked of a node without its config, going by the files that it has.
func Remains(h *host.Host, privileged bool) *plan.Plan {
	p := &planner{systemd: &systemd.Manager{}, runtime: cri.New(manifests.ContainerdEndpoint)}
	unit := func(id string, u resource.Unit, before ...string) {
		if u.Systemd = p.systemd; h.Exists(resource.UnitFile(u.Name, nil).Path) {
			p.step(id, p.planned(before...), u)
		}
	}
	p.windowsRemains(h)
	runtime := resource.Unit{Name: manifests.ContainerdUnit, Fails: failure.RuntimeFailed}
	if privileged {
		runtime.Healthy = p.runtime.Answers
	}
	unit("containerd", runtime)
	unit("etcd", resource.Unit{Name: manifests.EtcdUnit, Fails: failure.EtcdFailed})
	unit("kubelet", p.kubeletUnit(), "containerd")
	if privileged && len(p.planned("kubelet")) > 0 {
		p.checkPods()
	}

	var kubelet clientcmd.Config
	if text, _ := h.ReadFile(manifests.KubeletKubeconfigFile); privileged && yaml.Unmarshal(text, &kubelet) == nil && len(kubelet.Clusters) > 0 && len(kubelet.AuthInfos) > 0 {
		user := kubelet.AuthInfos[0].AuthInfo
		api := &kube.Client{Server: kubelet.Clusters[0].Cluster.Server, CAFile: manifests.ClusterCAFile, CertFile: user.ClientCertificate, KeyFile: user.ClientKey}
		p.check("api", p.planned("etcd"), "the API server knows the kubelet", func(ctx context.Context, _ plan.Env) error { return api.Authenticate(ctx) })
	}
	p.ground(FoundCertificates(h), "")
	return &plan.Plan{Guards: []func(*host.Host) error{notAnotherTools, func(h *host.Host) error { return windows.NotAKSEngines(h.Exists) }}, Steps: p.steps}
}

// windowsRemains looks at those services that have been defined, which on Linux are none.
func (p *planner) windowsRemains(h *host.Host) {
	for _, s := range []resource.WindowsService{
		{Name: "containerd", Fails: failure.RuntimeFailed}, {Name: manifests.Kubelet, Fails: failure.KubeletFailed}, {Name: manifests.KubeProxy, Fails: failure.KubeProxyFailed},
	} {
		if h.Exists(windows.DefinitionFile(s.Name)) {
			p.runtime = cri.New(manifests.WindowsContainerdEndpoint)
			p.step(s.Name, p.planned("containerd", "kubelet"), s)
		}
	}
}

func (p *planner) check(id string, before []string, name string, look func(context.Context, plan.Env) error) {
	p.step(id, before, resource.Check{Name: name, Wait: look})
}

// ground puts first what every other step stands on.
func (p *planner) ground(certificates []resource.Validity, containerdFolder string) {
	rest := p.steps
	p.steps = nil
	folders := []string{
		"/etc/keelson", manifests.KubernetesFolder, manifests.BinFolder, manifests.CNIBinFolder, manifests.KubeletFolder, etcd.DataFolder,
		cmp.Or(containerdFolder, config.DefaultContainerdFolder), "/var/lib/keelson", download.CacheFolder, "/var/log/azure", "/var/log/pods", "/run/keelson",
	}
	p.check("disks", nil, "the disks have room, and can be written", func(_ context.Context, env plan.Env) error {
		for _, folder := range folders {
			if err := probe.Disk(env.Path(folder)); err != nil {
				return err
			}
		}
		return nil
	})
	var dates []plan.Resource
	for _, entry := range certificates {
		dates = append(dates, entry)
	}
	p.step("expiry", nil, dates...)
	for _, step := range rest {
		p.step(step.ID, slices.Concat(needs("disks", "expiry"), step.Needs), step.Resources...)
	}
}

// checkCloud asks what a run that changes nothing does not.
func (p *planner) checkCloud() {
	if p.InScaleSet() && p.azure.HasMetadata() && !p.facts.Given.Address.IsValid() {
		p.check("facts", nil, "the metadata service gives this master's address", func(ctx context.Context, _ plan.Env) error {
			_, err := p.azure.Interfaces(ctx)
			return err
		})
	}
	if len(p.planned("cloud.identity")) > 0 {
		p.check("azure", nil, "Resource Manager accepts this node's identity", func(ctx context.Context, _ plan.Env) error { return p.tryIdentity(ctx) })
		p.explains("azure", "cloud.identity")
	}
}

// explains says that a check's fault would be the cause of a step's.
func (p *planner) explains(check, step string) {
	i := slices.IndexFunc(p.steps, func(s plan.Step) bool { return s.ID == step })
	p.steps[i].Needs = append(slices.Clone(p.steps[i].Needs), check)
}

// checkCluster looks at what a run does not wait for.
func (p *planner) checkCluster() {
	if p.Role == config.Master {
		p.step("etcd.cluster", needs("etcd"),
			resource.Check{Name: "etcd has no alarm", Wait: func(ctx context.Context, _ plan.Env) error { return wait.Transient(p.master.Alarmed(ctx)) }},
			resource.Check{Name: "every member answers", Wait: func(ctx context.Context, env plan.Env) error {
				absent, err := p.master.Absent(ctx, env.Host)
				if len(absent) > 0 {
					return plan.Warning(failure.EtcdMemberDown.New("%s", strings.Join(absent, "\n")))
				}
				return err
			}})
		p.explains("etcd.cluster", manifests.APIServer)
	} else {
		p.check("clock", needs("api"), "the clock agrees with the API server's", func(ctx context.Context, _ plan.Env) error {
			offset, err := (&kube.Client{Server: p.APIServerURL(), CAFile: manifests.ClusterCAFile}).Offset(ctx)
			if err == nil && offset.Abs() > probe.Tolerance {
				return plan.Warning(failure.ClockSkew.New("%s", probe.Skew(offset)))
			}
			return err
		})
	}
	p.check("node.ready", p.planned("node", "pod-network", "cloud.node"), "the Node is Ready", func(ctx context.Context, _ plan.Env) error {
		var live corev1.Node
		if _, err := p.nodeAPI.Get(ctx, kube.Path(p.NodeObject()), &live); err != nil {
			return err
		}
		return wait.Transient(readiness(live.Status.Conditions))
	})
}

func readiness(conditions []corev1.NodeCondition) error {
	err := failure.NodeNotReady.New("the kubelet has not reported")
	for _, c := range conditions {
		switch {
		case c.Type == corev1.NodeDiskPressure && c.Status == corev1.ConditionTrue:
			return failure.DiskFull.New("the kubelet has been evicting pods for lack of disk space since %s", c.LastTransitionTime.UTC().Format(time.RFC3339))
		case c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue:
			err = nil
		case c.Type == corev1.NodeReady:
			err = failure.NodeNotReady.New("Ready is %s since %s: %s", c.Status, c.LastTransitionTime.UTC().Format(time.RFC3339), c.Message)
		}
	}
	return err
}

// checkPods finds crashes among the cluster's own pods that the plan does not wait for on this node.
func (p *planner) checkPods() {
	var before []string
	for _, step := range p.steps {
		if slices.ContainsFunc(step.Resources, func(r plan.Resource) bool { _, is := r.(resource.RunningPod); return is }) {
			before = append(before, step.ID)
		}
	}
	p.step("pods", append(before, p.planned("kubelet", "node", "azure")...), resource.SystemPods{Runtime: p.runtime})
}
