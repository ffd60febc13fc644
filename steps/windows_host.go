package steps

import (
	"cmp"
	"strings"

	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/agent/windows"
	"keelson/manifests"
)

const sshStep = "host.ssh"

// windowsHost fits Windows to a node.
func (p *planner) windowsHost() {
	p.refusals = append(p.refusals, func(*host.Host) error {
		if build := p.WindowsBuild(); build < manifests.Build2022 {
			return failure.WindowsTooOld.New("this is build %d, and Server 2022 is %d", build, manifests.Build2022)
		}
		return nil
	})
	secret := host.Access{Mode: 0o700}
	resources := []plan.Resource{
		resource.WholeDrive{},
		resource.Folder{Path: manifests.WindowsFolder},
		resource.Folder{Path: manifests.WindowsContainerdFolder},
		resource.Folder{Path: "/var/lib/cni"},
		resource.Folder{Path: manifests.KubeletKeyFolder, Access: secret},
		resource.Folder{Path: manifests.KubeletFolder + "/pods", Access: host.Volumes},
		resource.Folder{Path: "/var/log/pods", Access: secret},
		resource.File{Path: manifests.WindowsCAFile, Content: []byte(p.TrustedCA()), Access: resource.Public},
	}
	if values := secureTLS(); p.Windows.SecureTLS {
		for _, value := range values {
			resources = append(resources, value)
		}
	} else {
		resources = append(resources, resource.FormerValues{Of: "secureTLS", Values: values})
	}
	p.step("host.system", nil, resources...)
	p.windowsFirewall()
	p.step("host.programs", nil, resource.WindowsFeature{Name: "Containers", Service: "hns"})
	p.openSSH()
}

// windowsFirewall opens what the node serves.
func (p *planner) windowsFirewall() {
	kubeletPort, _ := p.Kubelet.Flags.Lookup("--port")
	nodePorts := config.NodePortRange(p.Windows.NodePorts)
	// Pods reach their host on any port, as on Linux, and their packets to Services pass through it.
	pods := strings.Join(manifests.Strings(manifests.IPv4(p.Network.PodCIDRs)), ",")
	p.step("host.firewall", nil,
		resource.FirewallRule{Rule: windows.Rule{Name: "Keelson pods", RemoteAddresses: pods}, Absent: pods == ""},
		inbound("kubelet", windows.TCP, cmp.Or(kubeletPort, "10250")), inbound("kube-proxy health", windows.TCP, "10256"),
		inbound("node ports TCP", windows.TCP, nodePorts), inbound("node ports UDP", windows.UDP, nodePorts))
}

func inbound(what string, protocol int, ports string) resource.FirewallRule {
	return resource.FirewallRule{Rule: windows.Rule{Name: "Keelson " + what, Protocol: protocol, LocalPorts: ports}}
}

// openSSH lets the administrator in. Server 2022 fetches it from Windows Update, which a
// closed network lacks, so nothing waits for it and its failure leaves the node working.
func (p *planner) openSSH() {
	rule := inbound("SSH", windows.TCP, "22")
	if rule.Absent = len(p.Windows.SSHKeys) == 0; rule.Absent {
		p.step(sshStep, nil, rule, resource.Leftovers{Pattern: manifests.SSHKeysFile, Header: manifests.Header}, resource.BuiltinService{Name: "sshd", Off: true})
		return
	}
	p.step(sshStep, needs("host.programs"), // Windows installs one thing at a time
		resource.Folder{Path: manifests.SSHFolder},
		resource.File{Path: manifests.SSHConfigFile, Content: manifests.SSHConfig(), Access: resource.Public},
		resource.File{Path: manifests.SSHKeysFile, Content: p.SSHKeys(), Access: resource.Private}, // sshd ignores it otherwise
		rule,
		resource.Optional{Resource: resource.WindowsFeature{Name: "OpenSSH.Server~~~~0.0.1.0", Capability: true, Service: "sshd"}},
		resource.BuiltinService{Name: "sshd"})
}

// secureTLS leaves Schannel TLS 1.2 and 1.3, with forward secrecy and authenticated encryption.
func secureTLS() (values []resource.RegistryValue) {
	const protocols = `SYSTEM\CurrentControlSet\Control\SecurityProviders\SCHANNEL\Protocols\`
	for _, protocol := range []string{"SSL 3.0", "TLS 1.0", "TLS 1.1"} {
		for _, side := range []string{"Client", "Server"} {
			values = append(values, resource.RegistryValue{Key: protocols + protocol + `\` + side, Name: "Enabled"})
		}
	}
	suites := []string{
		"TLS_AES_256_GCM_SHA384", "TLS_AES_128_GCM_SHA256",
		"TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
		"TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
	}
	return append(values, resource.RegistryValue{
		Key: `SOFTWARE\Policies\Microsoft\Cryptography\Configuration\SSL\00010002`, Name: "Functions", Value: windows.Value{Text: strings.Join(suites, ",")},
	})
}
