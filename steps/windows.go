package steps

import (
	"keelson/agent/failure"
	"keelson/agent/outbound"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/agent/windows"
	"keelson/manifests"
)

// windowsWorker is a worker's steps in the order that Windows needs. A new machine must reboot
// before it can run a container, so whatever can fail without one comes first, while
// the deployment still hears of it. The run at each boot checks the network, and then starts the services.
func (p *planner) windowsWorker() {
	p.step("agent", needs("config"), append([]plan.Resource{resource.Self{Path: windows.Agent}}, resource.WindowsBoot()...)...)
	p.trust()
	p.windowsHost()
	p.cloudConfig()
	p.podRules()
	p.downloads()

	containerd, kubelet, proxy := p.containerdService(), p.kubeletService(), p.kubeProxyService()
	p.setUp(containerd, p.containerdFiles()...)
	p.setUp(kubelet, p.kubeletFiles()...)
	p.setUp(proxy, p.settings(manifests.WindowsKubeconfigFile, p.NodeKubeconfig()), p.settings(manifests.KubeProxyConfigFile, p.KubeProxyConfig()))
	p.join()
	p.steps[len(p.steps)-1].Needs = needs("config", "host.system") // on Linux it follows the reboot
	p.step("host.reboot", p.endsBeside(sshStep), resource.WindowsReboot{Before: "containerd starts", Feature: "Containers", Kubelet: kubelet.Name})

	p.virtualSwitch()
	p.step("containerd", needs("host.network"), containerd)
	p.pull(manifests.Pause, p.PauseImage())
	p.knownPodNetwork()
	p.step("kubelet", needs("image.pause", p.steps[len(p.steps)-1].ID), p.bootstrappedKubeconfig(), kubelet)
	p.node()
	if p.Routed() {
		p.winBridge()
	}
	p.step(manifests.KubeProxy, needs("node", "pod-network"), proxy)
	p.csiProxy()
	p.cloudNode()
	p.renewal()
}

// setUp adds the step NAME.setup, which writes a service's files and registers it.
func (p *planner) setUp(s resource.WindowsService, files ...plan.Resource) {
	p.step(s.Name+".setup", needs("agent", "trust", "host.system", "download."+s.Name), append(files, s.Install()...)...)
}

// windowsService is a program in the node's own folder.
func (p *planner) windowsService(name, description string, fails failure.Kind, args []string) resource.WindowsService {
	return resource.WindowsService{
		Name: name, Description: description, Program: p.Place(manifests.Program(name)), Dir: manifests.WindowsFolder, Args: args, Fails: fails,
	}
}

// proxyFile is the file with the proxy's variables, if the node has a proxy.
func (p *planner) proxyFile() string {
	if p.Proxy == nil {
		return ""
	}
	return outbound.EnvironmentFile
}

func (p *planner) containerdService() resource.WindowsService {
	const name = "containerd"
	s := p.windowsService(name, "The container runtime", failure.RuntimeFailed, []string{"--config=" + windows.Native(manifests.ContainerdConfigFile)})
	s.EnvFile, s.Path, s.Healthy = p.proxyFile(), []string{manifests.WindowsFolder}, p.runtime.Answers
	s.Names = uses(name, manifests.ContainerdConfigFile)
	return s
}

func (p *planner) kubeletService() resource.WindowsService {
	c := p.KubeletCommand()
	s := p.supervisedKubelet()
	s.Args, s.Names, s.Makes = c.Args(), p.command(c), []string{manifests.KubeletClientFile}
	s.EnvFile, s.Healthy = p.proxyFile(), answersAt(manifests.KubeletHealthURL, "/healthz", s.Fails) // its credential provider inherits the proxy
	return s
}

func (p *planner) supervisedKubelet() resource.WindowsService {
	return p.windowsService(manifests.Kubelet, "Kubernetes' node agent", failure.KubeletFailed, nil)
}

func (p *planner) kubeProxyService() resource.WindowsService {
	c := p.KubeProxyCommand()
	s := p.windowsService(manifests.KubeProxy, "Kubernetes' Services on this node", failure.KubeProxyFailed, c.Args())
	// When the kubelet must obtain its certificate again, its own kubeconfig is what the plan rewrites.
	s.Names = append(p.command(c), uses(manifests.KubeProxy, manifests.KubeletKubeconfigFile)...)
	s.Healthy = answersAt(manifests.KubeProxyHealthURL, "/livez", s.Fails)
	return s
}

// csiProxy serves the storage drivers that users bring. Keelson's own does without it.
func (p *planner) csiProxy() {
	const name = manifests.CSIProxy
	if p.Windows.NoCSIProxy {
		p.step(name, nil, resource.Leftovers{Pattern: manifests.CSIProxyManifest, Header: manifests.Header})
		return
	}
	p.pull(name, manifests.Image(p.Node.Node, name))
	p.step(name, needs("image."+name, "kubelet"), resource.File{Path: manifests.CSIProxyManifest, Content: p.CSIProxyPod(), Access: resource.Public})
}
