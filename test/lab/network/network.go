//go:build linux

// Package network plays Azure's network and the internet around it.
//
// There are two namespaces besides those in the VNET, and neither has an uplink:
//
//	hosts ── fabric ── internet (publishers, the operator)
//
// As in a VNET, hosts share no link. The fabric answers every ARP request and
// routes every packet, so its load balancers and security rules see them all.
// A host that calls a public address of its own cluster goes out to the
// internet and comes back as a stranger, as it does on Azure.
package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"keelson/test/lab/layout"
)

// uplink is the name of both ends of the link between fabric and internet.
const uplink = "uplink"

var (
	sites       = netip.MustParsePrefix("198.18.0.0/24")
	fabricEdge  = netip.MustParsePrefix("198.18.2.1/30")
	internetEnd = netip.PrefixFrom(layout.Operator, fabricEdge.Bits())
	everywhere  = netip.MustParsePrefix("0.0.0.0/0")
)

// A Network is the fabric, which is this process's namespace, and all that hangs on it.
type Network struct {
	internet netns.NsHandle

	mu        sync.Mutex
	ports     map[string]*port        // by machine
	links     int                     // ever made
	podRanges map[netip.Prefix]string // to the machine that they are routed to
	siteNames map[string]netip.Addr
	names     map[string]netip.Addr
	balancers []*balancer
	cuts      map[[2]string]bool // pairs of machines
	visitor   netns.NsHandle
	strangers map[netip.Addr]netns.NsHandle
	resolvers map[netip.Addr]bool
	queries   []Query
	// closed says that no host of the cluster's reaches the internet by itself.
	closed bool
	// disconnected says that they reach no site but those in cloudSites.
	disconnected bool
	cloudSites   map[netip.Addr]bool
	// tableWritten says that a real cloud controller keeps the routes to pods.
	tableWritten bool
	stopProbes   context.CancelFunc
}

// New turns this process's network namespace, which must be new, into the fabric.
func New() (*Network, error) {
	if links, err := netlink.LinkList(); err != nil {
		return nil, err
	} else if slices.ContainsFunc(links, func(link netlink.Link) bool { return link.Attrs().Flags&net.FlagUp != 0 }) {
		return nil, errors.New("refusing to build the lab in a network namespace that is in use")
	}
	internet, err := newNamespace()
	if err != nil {
		return nil, err
	}
	visitor, err := newNamespace()
	if err != nil {
		return nil, err
	}
	n := &Network{
		internet: internet, visitor: visitor, stopProbes: func() {},
		ports: map[string]*port{}, podRanges: map[netip.Prefix]string{}, siteNames: map[string]netip.Addr{},
		cuts: map[[2]string]bool{}, strangers: map[netip.Addr]netns.NsHandle{}, resolvers: map[netip.Addr]bool{layout.Resolver: true},
	}
	link := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: uplink}, PeerName: uplink, PeerNamespace: netlink.NsFd(internet)}
	if err := netlink.LinkAdd(link); err != nil {
		return nil, fmt.Errorf("the lab needs a kernel with veth links: %w", err)
	}
	return n, errors.Join(
		becomeRouter(),
		bringUp("lo", single(layout.Resolver), single(layout.Metadata)),
		bringUp(uplink, fabricEdge),
		route(everywhere, uplink, internetEnd.Addr()),
		n.serveDNS(layout.Resolver, true),
		Within(internet, func() error {
			return errors.Join(
				becomeRouter(),
				bringUp("lo", single(layout.Resolver)),
				bringUp(uplink, internetEnd),
				holdSites(),
				route(layout.PublicAddresses, uplink, fabricEdge.Addr()),
				route(layout.DefaultOutbound, uplink, fabricEdge.Addr()),
				n.serveDNS(layout.Resolver, false),
			)
		}),
	)
}

// holdSites makes the whole range of the sites local, and has the operator call them from its own address.
func holdSites() error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	return netlink.RouteAdd(&netlink.Route{
		Table: unix.RT_TABLE_LOCAL, Type: unix.RTN_LOCAL, Scope: netlink.SCOPE_HOST,
		LinkIndex: loopback.Attrs().Index, Dst: ipNet(sites), Src: layout.Operator.AsSlice(),
	})
}

// InternetFD is the descriptor by which this process holds the internet's namespace.
func (n *Network) InternetFD() int { return int(n.internet) }

// VisitorFD is the same for the namespace at layout.Network.Visitor.
func (n *Network) VisitorFD() int { return int(n.visitor) }

// CanServe reports whether a site can have this name or address.
func CanServe(host string) bool {
	address, err := netip.ParseAddr(host)
	if err != nil {
		return host != "" && !strings.EqualFold(host, "localhost")
	}
	return address.Is4() && address.IsGlobalUnicast() && !address.IsPrivate() && address != layout.WireServer
}

// Listen opens a port on the internet for a site, and gives its name an address.
// The metadata service alone is in the fabric, where it sees who is calling.
func (n *Network) Listen(host, port string) (listener net.Listener, err error) {
	if !CanServe(host) {
		return nil, fmt.Errorf("%s cannot be on the lab's internet", host)
	}
	address, notLiteral := netip.ParseAddr(host)
	if address == layout.Metadata {
		return net.Listen("tcp", net.JoinHostPort(host, port))
	} else if notLiteral != nil {
		address = n.siteAddress(host)
	}
	err = Within(n.internet, func() error {
		if notLiteral == nil {
			if err := bringUp("lo", single(address)); err != nil {
				return err
			}
		}
		listener, err = net.Listen("tcp", net.JoinHostPort(address.String(), port))
		return err
	})
	return listener, err
}

// Configure replaces the public names and the load balancers. A backend that
// was taking connections goes on doing so.
func (n *Network) Configure(config layout.Network) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.names = config.Names
	if err := n.addResolvers(config.Resolvers); err != nil {
		return err
	}
	n.stopProbes()
	var ctx context.Context
	ctx, n.stopProbes = context.WithCancel(context.Background())
	var balancers []*balancer
	for _, b := range config.Balancers {
		balancers = append(balancers, n.startBalancer(ctx, b))
	}
	n.balancers = balancers
	// No host can have this name.
	visitor := layout.Machine{Name: "_visitor", Address: config.Visitor.Addr(), Subnet: config.Visitor.Masked(), Isolated: true}
	if p := n.ports[visitor.Name]; config.Visitor.IsValid() && (p == nil || p.Address != visitor.Address) {
		return n.attach(visitor, n.visitor)
	}
	return n.writeRules()
}

func becomeRouter() error {
	return errors.Join(
		sysctl("ip_forward", "1"),
		// Packets often leave by the link that they came in on. That is no shortcut to tell anyone of.
		sysctl("conf/all/send_redirects", "0"), sysctl("conf/default/send_redirects", "0"), sysctl("conf/"+uplink+"/send_redirects", "0"),
		// A new namespace copies the machine's own setting.
		sysctl("conf/all/rp_filter", "0"), sysctl("conf/default/rp_filter", "0"), sysctl("conf/"+uplink+"/rp_filter", "0"),
	)
}

// sysctl changes an IPv4 setting of the calling thread's namespace.
func sysctl(name, value string) error {
	return os.WriteFile("/proc/sys/net/ipv4/"+name, []byte(value), 0)
}
