// Package layout describes what the lab is to build: machines and the network
// around them. It works that out from a generated folder, and touches nothing.
package layout

import (
	"io/fs"
	"net/netip"
	"slices"
	"time"
)

// Master is the role of masters. Any other role is the name of a pool.
const Master = "master"

// The lab's internet lies in the range that is reserved for benchmarks, so it
// meets neither a VNET nor the documentation ranges that example models name.
var (
	// Internet holds every address outside the VNET.
	Internet = netip.MustParsePrefix("198.18.0.0/15")
	// PublicAddresses are the ones that the lab's Azure hands out.
	PublicAddresses = netip.MustParsePrefix("198.18.1.0/24")
	// DefaultOutbound is where machines appear from when nothing else is said.
	DefaultOutbound = netip.MustParsePrefix("198.19.0.0/16")
	// Operator is where the commands of `lab run` come from.
	Operator = netip.MustParseAddr("198.18.2.2")
	// Resolver stands in for Azure's DNS server, and is the operator's too.
	Resolver = netip.MustParseAddr("198.18.2.53")
	// Outsider is an address that no cluster has reason to admit.
	Outsider = netip.MustParseAddr("198.18.3.3")
	// OwnGateway is the address of a NAT gateway of the user's, which no template knows.
	OwnGateway = netip.MustParseAddr("198.18.1.254")
	// Metadata stands in for Azure's link-local address, which nothing in the
	// lab may use. Only the VNET can reach it.
	Metadata = netip.MustParseAddr("198.18.2.254")
)

// WireServer looks public, but is Azure's own, and has its DNS server. Nothing
// in the lab may be led to it.
var WireServer = netip.MustParseAddr("168.63.129.16")

// A Layout is a cluster's infrastructure.
type Layout struct {
	Machines []Machine
	Network  Network
	Cloud    Cloud
}

// An Adjustment makes machines, by role or name, bare or crowded. "*" stands for all.
type Adjustment struct{ Bare, Crowded []string }

// Adjust applies adjustments to the machines.
func (l *Layout) Adjust(adjustments []Adjustment) {
	for i := range l.Machines {
		m := &l.Machines[i]
		for _, a := range adjustments {
			m.Bare = m.Bare || slices.ContainsFunc(a.Bare, m.GoesBy)
			m.Crowded = m.Crowded || slices.ContainsFunc(a.Crowded, m.GoesBy)
		}
	}
}

// GoesBy reports whether a word is the machine's role or name, or "*".
func (m Machine) GoesBy(word string) bool { return word == m.Role || word == m.Name || word == "*" }

// A Machine is a virtual machine. Only Name and Address are needed.
type Machine struct {
	Name string
	Role string
	// Address is the machine's primary address.
	Address netip.Addr
	// Subnet is the /16 around Address unless set.
	Subnet netip.Prefix
	// Secondary addresses are delivered to the machine, but not set on it.
	Secondary []netip.Addr
	// Crowded machines have them set all the same, before Address.
	Crowded bool
	// Outbound is the public address of the machine's connections to the
	// internet. Unless set, it is in DefaultOutbound and ends as Address does.
	Outbound netip.Addr
	// Isolated machines have no path to the internet.
	Isolated bool
	// Unrouted machines are in a subnet without the route table, and reach no other node's pods.
	Unrouted bool
	// SecurityGroups must all allow a connection.
	SecurityGroups []SecurityGroup

	// AdminUser is azureuser unless set.
	AdminUser string
	// AuthorizedKeys let the admin in by SSH.
	AuthorizedKeys []string
	// Kubernetes is the version whose images and downloads a new OS disk has.
	Kubernetes string
	// Bare machines start without the images and downloads that others are given.
	Bare bool
	// Disks are the LUNs of the data disks.
	Disks []int
	// Lasting names, by LUN, the data disks that outlive the machine. A later machine can be given one.
	Lasting map[int]string
	// Files are on the OS disk when it is new.
	Files []File
	// Provision is the command that makes the machine a node.
	Provision []string
	// Config is the node config in the extension's script.
	Config []byte

	// VM is set for the machines of a template.
	VM VM
}

// A File is a file on a machine.
type File struct {
	Path    string
	Content []byte
	Mode    fs.FileMode
}

// Network is the part of a layout that belongs to no single machine.
type Network struct {
	// Names are public DNS names.
	Names     map[string]netip.Addr
	Balancers []Balancer
	// Visitor is an address in the VNET from which tests call an internal load balancer.
	Visitor netip.Prefix
	// Resolvers are the user's own DNS servers.
	Resolvers []netip.Addr
}

// Protocol is an IP protocol number.
type Protocol uint8

// The protocols that rules can name.
const (
	AnyProtocol Protocol = 0
	ICMP        Protocol = 1
	TCP         Protocol = 6
	UDP         Protocol = 17
)

// A Balancer is one rule of a load balancer. With AnyProtocol and ports of zero
// it passes everything on, as a machine's own public address does.
type Balancer struct {
	Protocol Protocol
	Frontend netip.AddrPort
	Backends []netip.AddrPort
	// Probe chooses among the backends. Without one, all get connections.
	Probe *Probe
}

// A Probe is a load balancer's health check.
type Probe struct {
	// Scheme is tcp, http or https.
	Scheme   string
	Port     uint16
	Path     string
	Interval time.Duration
	// Threshold is the number of failures in a row that takes a backend out.
	Threshold int
}

// A SecurityGroup filters new connections. In each direction the first rule
// that matches decides, and a connection that matches none is allowed.
type SecurityGroup struct {
	Inbound, Outbound []Rule
}

// A Rule is a security rule.
type Rule struct {
	Allow               bool
	Protocol            Protocol
	Source, Destination Endpoint
}

// An Endpoint matches one end of a connection.
type Endpoint struct {
	Addresses netip.Prefix
	// Ports matches every port if it is zero.
	Ports Ports
}

// Ports is a range of ports, both ends included.
type Ports struct {
	First, Last uint16
}
