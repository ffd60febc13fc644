// Package windows is what the agent asks of Windows itself. Machine is the whole of it:
// each method is one call of a system interface, or a few, and decides nothing. The
// resources that decide run anywhere, against package windowstest.
package windows

import (
	"context"
	"errors"
	"net/netip"
	"time"
)

// ErrAbsent is returned where the part of Windows that was asked is not installed or not running.
var ErrAbsent = errors.New("this part of Windows is not on this machine")

// A Machine is a running Windows. What it looks up is nil, without an error, if there is no such thing.
type Machine interface {
	Services
	Features
	Networks
	Firewall
	Roots
	Registry
	// DiskSize returns the size of the disk that holds the drive, and GrowDrive gives the drive its free space.
	DiskSize() (int64, error)
	GrowDrive(ctx context.Context) error
	// Reboot begins a planned restart, and returns.
	Reboot() error
}

// Services is the service control manager.
type Services interface {
	Service(name string) (*Service, error)
	// PutService registers a service, or changes one.
	PutService(ServiceConfig) error
	// StartAtBoot makes a service automatic or manual, and changes nothing else of it.
	StartAtBoot(name string, atBoot bool) error
	DeleteService(name string) error
	// StartService and StopService ask, and do not wait. Either succeeds if it is so already.
	StartService(name string) error
	StopService(name string) error
	// Dependents lists the running services that need one, in the order in which to stop them.
	Dependents(name string) ([]string, error)
}

// A ServiceConfig is a service's registration. It runs as SYSTEM.
type ServiceConfig struct {
	Name, Description string
	// Command is a whole command line.
	Command string
	AtBoot  bool
	// Needs, the services that Windows starts first, and Disabled are only read. PutService clears them.
	Needs    []string
	Disabled bool
	// Retries say how soon it is started again after its first failure in a day, its second, and so on. The last repeats.
	Retries []time.Duration
}

// A Service is a registration, and how it runs.
type Service struct {
	ServiceConfig
	State State
	// Failure is the exit code of a stopped service, whether the system's or its own.
	Failure uint32
	// HasRun is set if it has been started since the boot.
	HasRun bool
}

// A State is where a service is in its life.
type State int

// The states.
const (
	Stopped State = iota
	Starting
	Running
	Stopping
)

// Features is the servicing stack, DISM. Its calls take seconds to minutes.
type Features interface {
	FeatureState(ctx context.Context, f Feature) (FeatureState, error)
	// Install adds a feature with those that it needs, and never reboots.
	Install(ctx context.Context, f Feature) (needsReboot bool, err error)
}

// A Feature is an optional feature or, if Capability is set, a Feature on Demand.
type Feature struct {
	Name       string
	Capability bool
}

// A FeatureState is how far a feature is installed.
type FeatureState int

// The states of a feature.
const (
	NotInstalled FeatureState = iota
	// Pending is an installation, or a removal, that the next boot finishes.
	Pending
	Installed
)

// Networks is the Host Networking Service, and the adapters beneath it.
type Networks interface {
	Network(name string) (*Network, error)
	CreateNetwork(Network) error
	DeleteNetwork(name string) error
	// AttachHost gives the host an endpoint in a network, in place of any of that name.
	AttachHost(network, endpoint string, address netip.Addr) error
	// Adapter returns the one that can use an address now.
	Adapter(address netip.Addr) (*Adapter, error)
	// Forward lets an adapter route IPv4 packets.
	Forward(Adapter) error
	// HasRoute and AddRoute are about one IPv4 address, through an adapter that has a gateway. A boot loses the route.
	HasRoute(to netip.Addr, through Adapter) (bool, error)
	AddRoute(to netip.Addr, through Adapter) error
}

// A Network is one of HNS's, with one subnet.
type Network struct {
	Name, Type string
	Subnet     netip.Prefix
	// The rest is not read back.
	Gateway netip.Addr
	// Adapter names the physical one to build a switch on. Without it, HNS takes the switch that there is.
	Adapter   string
	UntilBoot bool
}

// An Adapter is a network interface.
type Adapter struct {
	Name     string
	Index    int
	Forwards bool
	// Gateway is its IPv4 one, if it has any.
	Gateway netip.Addr
}

// Firewall is Windows Defender Firewall's local rules.
type Firewall interface {
	Rule(name string) (*Rule, error)
	AddRule(Rule) error
	// DeleteRule deletes one rule of that name.
	DeleteRule(name string) error
}

// A Rule holds for all profiles. Its lists are separated by commas, and empty for any.
type Rule struct {
	Name                      string
	Outbound, Block, Disabled bool
	// Protocol is TCP, UDP, or zero for any. Ports need one.
	Protocol                                 int
	LocalPorts, RemotePorts, RemoteAddresses string
}

// The protocols that have ports.
const (
	TCP = 6
	UDP = 17
)

// Roots is the machine's store of trusted root authorities. Certificates are in DER.
type Roots interface {
	HasRoot(certificate []byte) (bool, error)
	AddRoot(certificate []byte) error
	DeleteRoot(certificate []byte) error
}

// Registry is HKEY_LOCAL_MACHINE.
type Registry interface {
	Value(key, name string) (*Value, error)
	SetValue(key, name string, value Value) error
	DeleteValue(key, name string) error
}

// A Value is a REG_SZ if it has a text, and otherwise a REG_DWORD.
type Value struct {
	Number uint32 `json:"number,omitempty"`
	Text   string `json:"text,omitempty"`
	// Lines makes it a REG_MULTI_SZ of the text's lines.
	Lines bool `json:"lines,omitempty"`
}
