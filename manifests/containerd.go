package manifests

import (
	"encoding/json"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// containerd's paths.
const (
	ContainerdConfigFile = "/etc/containerd/config.toml"
	RegistryFolder       = "/etc/containerd/certs.d"
	KubenetTemplateFile  = "/etc/containerd/kubenet.conflist.template"
	ContainerdSocket     = "/run/containerd/containerd.sock"
	ContainerdEndpoint   = "unix://" + ContainerdSocket
	CNIBinFolder         = "/opt/cni/bin"
	CNIConfigFolder      = "/etc/cni/net.d"
)

// cgroupDriver is the one answer for both containerd and the kubelet.
const cgroupDriver = "systemd"

// containerd keeps the types of its config internal, so these mirror the part in use.
type containerdConfig struct {
	Version int `toml:"version"`
	Plugins struct {
		Images struct {
			Pinned struct {
				Sandbox string `toml:"sandbox"`
			} `toml:"pinned_images"`
			Registry struct {
				ConfigPath string `toml:"config_path"`
			} `toml:"registry"`
		} `toml:"io.containerd.cri.v1.images"`
		Runtime struct {
			RestrictOOMScoreAdj bool `toml:"restrict_oom_score_adj,omitempty"`
			CNI                 struct {
				BinDirs      []string `toml:"bin_dirs"`
				ConfDir      string   `toml:"conf_dir"`
				ConfTemplate string   `toml:"conf_template"`
			} `toml:"cni"`
			Containerd struct {
				Runtimes map[string]containerdRuntime `toml:"runtimes"`
			} `toml:"containerd"`
		} `toml:"io.containerd.cri.v1.runtime"`
	} `toml:"plugins"`
}

type containerdRuntime struct {
	Type    string `toml:"runtime_type"`
	Options struct {
		BinaryName    string
		SystemdCgroup bool
	} `toml:"options"`
}

// ContainerdConfig is containerd's config file.
func (n Node) ContainerdConfig() []byte {
	runc := containerdRuntime{Type: "io.containerd.runc.v2"}
	runc.Options.BinaryName = Program("runc")
	runc.Options.SystemdCgroup = cgroupDriver == "systemd"

	c := containerdConfig{Version: 3}
	c.Plugins.Images.Pinned.Sandbox = Image(n.Node, Pause)
	c.Plugins.Images.Registry.ConfigPath = RegistryFolder
	c.Plugins.Runtime.RestrictOOMScoreAdj = n.Container // a container may not be allowed to lower the score
	c.Plugins.Runtime.CNI.BinDirs = []string{CNIBinFolder}
	c.Plugins.Runtime.CNI.ConfDir = CNIConfigFolder
	c.Plugins.Runtime.CNI.ConfTemplate = KubenetTemplateFile
	c.Plugins.Runtime.Containerd.Runtimes = map[string]containerdRuntime{"runc": runc}
	return append([]byte(Header), must(toml.Marshal(c))...)
}

// RegistryHostsFile is where containerd looks for a registry's mirrors.
func RegistryHostsFile(registry string) string {
	return path.Join(RegistryFolder, registry, "hosts.toml")
}

// RegistryHosts lists a registry's mirrors. containerd tries them in this order,
// and the registry itself last.
func RegistryHosts(mirrors []string) []byte {
	type mirror struct {
		Capabilities []string `toml:"capabilities"`
	}
	type hosts struct {
		Host map[string]mirror `toml:"host"`
	}
	text := Header
	for _, url := range mirrors {
		// One at a time, since the encoder would sort them.
		table := must(toml.Marshal(hosts{map[string]mirror{url: {[]string{"pull", "resolve"}}}}))
		text += strings.TrimPrefix(string(table), "[host]\n")
	}
	return []byte(text)
}

// KubenetTemplate is the bridge network, which containerd completes with the node's
// pod ranges once the API server has given them.
func (n Node) KubenetTemplate() []byte {
	type subnet struct {
		Subnet string `json:"subnet"`
	}
	type ipam struct {
		Type   string     `json:"type"`
		Ranges [][]subnet `json:"ranges"`
		// DataDir is emptied by a reboot, which ends every pod without a word to the plugin.
		DataDir string `json:"dataDir"`
	}
	type plugin struct {
		Type             string          `json:"type"`
		Bridge           string          `json:"bridge,omitempty"`
		IsDefaultGateway bool            `json:"isDefaultGateway,omitempty"`
		HairpinMode      bool            `json:"hairpinMode,omitempty"`
		IPAM             *ipam           `json:"ipam,omitempty"`
		Capabilities     map[string]bool `json:"capabilities,omitempty"`
	}
	addresses := &ipam{Type: "host-local", DataDir: "/run/cni/networks"}
	for _, index := range []string{"0", "1"}[:len(n.Network.PodCIDRs)] {
		addresses.Ranges = append(addresses.Ranges, []subnet{{"{{index .PodCIDRRanges " + index + "}}"}})
	}
	return append(must(json.MarshalIndent(struct {
		CNIVersion string   `json:"cniVersion"`
		Name       string   `json:"name"`
		Plugins    []plugin `json:"plugins"`
	}{"1.0.0", "kubenet", []plugin{
		{Type: "bridge", Bridge: "cbr0", IsDefaultGateway: true, HairpinMode: true, IPAM: addresses},
		{Type: "portmap", Capabilities: map[string]bool{"portMappings": true}},
	}}, "", "  ")), '\n')
}

// ContainerdService is containerd's unit. Stopping it leaves containers running.
func ContainerdService() []byte {
	return daemon(
		[]string{"Description=containerd", "After=network.target dbus.service"},
		[]string{
			execStart(Program("containerd"), []string{"--config=" + ContainerdConfigFile}),
			"Delegate=yes", "KillMode=process", "TasksMax=infinity", "LimitNPROC=infinity", "OOMScoreAdjust=-999",
			// Containers inherit this, and systemd's default of 1024 breaks many servers.
			"LimitNOFILE=1048576",
		})
}
