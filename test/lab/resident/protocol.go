//go:build linux

package resident

import (
	"path/filepath"

	"keelson/test/lab/layout"
	"keelson/test/lab/machine"
	"keelson/test/lab/web"
)

// The resident's methods for hosts and for what is served. The others stand beside their code.
const (
	GetStatus   Method[None, Status]         = "Status"
	Configure   Method[layout.Network, None] = "Configure"
	StartHost   Method[NewHost, Host]        = "StartHost"
	RestartHost Method[Restart, None]        = "RestartHost"
	ListHosts   Method[None, []Host]         = "ListHosts"
	Publish     Method[web.Catalog, None]    = "Publish"
	SetFault    Method[Fault, None]          = "SetFault"
	GetRequests Method[None, []web.Request]  = "Requests"
	// Stock serves a version of Kubernetes.
	Stock Method[string, None] = "Stock"
	// Offer serves what a node config names, and returns the digests of all downloads, by URL.
	Offer          Method[[]byte, map[string]string] = "Offer"
	BreakAPIServer Method[string, None]              = "BreakAPIServer"
	MendAPIServer  Method[string, None]              = "MendAPIServer"
	// CutHost parts the first host from the others.
	CutHost  Method[[]string, None] = "CutHost"
	HealHost Method[string, None]   = "HealHost"
	// Administer gives the lab a kubeconfig, with which it plays the cloud controller from now on.
	Administer Method[[]byte, None] = "Administer"
)

// None is no argument, or no result.
type None struct{}

// Settings are what a lab is started with.
type Settings struct {
	// Dir holds the lab's files.
	Dir string
	// Folder is the generated folder that `lab up` was given, or another word for what the lab is for. A test's lab has none.
	Folder string
	// Store and Modules are as in supply.Store.
	Store, Modules string
	// RealProvider leaves Nodes to the cloud provider's real programs.
	RealProvider bool
}

// Status describes a lab.
type Status struct {
	Settings
	// InternetFD is the server's descriptor for the namespace outside the VNET.
	InternetFD int
	// VisitorFD is the one for the namespace at layout.Network.Visitor.
	VisitorFD int
}

// The files that a lab keeps for the commands of this machine.
const (
	// Kubeconfig is the admin's.
	Kubeconfig = "kubeconfig"
	// Kubectl is of the cluster's version.
	Kubectl = "bin/kubectl"
	// Authority is the certificate that the lab's sites are signed by.
	Authority = "authority.crt"
	// ResolvConf and NSSwitch send every look-up to the lab's DNS server.
	ResolvConf = "resolv.conf"
	NSSwitch   = "nsswitch.conf"
)

// File returns the path of one of the lab's files.
func (s Status) File(name string) string { return filepath.Join(s.Dir, name) }

// NewHost asks for a host.
type NewHost struct {
	Machine layout.Machine
	// Programs are files of this machine for its PATH, by name.
	Programs map[string]string
}

// Host describes a host.
type Host struct {
	Machine layout.Machine
	// Exec and ExecOnTerminal run the command that follows them on the host.
	Exec, ExecOnTerminal []string
	// ContainerdDir is where the host's /var/lib/containerd is kept.
	ContainerdDir string
}

// Restart asks for a hard reboot.
type Restart struct {
	Name string
	Loss machine.Loss
}

// A Fault is an argument of web.Server.SetFault.
type Fault struct {
	Pattern string
	Fault   web.Fault
}
