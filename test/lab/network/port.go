//go:build linux

package network

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"keelson/test/lab/layout"
)

// A port is where a machine is plugged into the fabric.
type port struct {
	layout.Machine
	link string
}

// Attach gives a machine an eth0, in the network namespace of the process pid.
// A machine is attached again at each boot.
func (n *Network) Attach(m layout.Machine, pid int) error {
	namespace, err := netns.GetFromPid(pid)
	if err != nil {
		return err
	}
	defer namespace.Close()

	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.ports[m.Name]
	if p == nil {
		n.links++
		p = &port{link: fmt.Sprint("host", n.links)}
		n.ports[m.Name] = p
	}
	p.Machine = m
	p.unplug()

	ip := m.Address.As4()
	link := &netlink.Veth{
		LinkAttrs: netlink.LinkAttrs{Name: p.link}, PeerName: "eth0", PeerNamespace: netlink.NsFd(namespace),
		PeerHardwareAddr: append([]byte{0x02, 0}, ip[:]...),
	}
	if err := netlink.LinkAdd(link); err != nil {
		return fmt.Errorf("adding the link of %s: %w", m.Name, err)
	}
	gateway := m.Subnet.Addr().Next()
	errs := []error{
		sysctl("conf/"+p.link+"/proxy_arp", "1"),
		sysctl("neigh/"+p.link+"/proxy_delay", "0"),
		bringUp(p.link, single(gateway)),
		Within(namespace, func() error {
			return errors.Join(bringUp("eth0", netip.PrefixFrom(m.Address, m.Subnet.Bits())), route(everywhere, "eth0", gateway))
		}),
		route(single(m.Address), p.link, netip.Addr{}),
	}
	for _, address := range m.Secondary {
		errs = append(errs, route(single(address), p.link, m.Address))
	}
	for pods, machine := range n.podRanges {
		if machine == m.Name {
			errs = append(errs, route(pods, p.link, m.Address))
		}
	}
	return errors.Join(append(errs, n.writeRules())...)
}

// Detach forgets a machine.
func (n *Network) Detach(machine string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if p := n.ports[machine]; p != nil {
		p.unplug()
	}
	delete(n.ports, machine)
	maps.DeleteFunc(n.podRanges, func(_ netip.Prefix, owner string) bool { return owner == machine })
	return n.writeRules()
}

// unplug removes the link if it is still there: the kernel takes its time over
// the links of a namespace that has died.
func (p *port) unplug() {
	_ = netlink.LinkDel(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: p.link}})
}

// RoutePods makes ranges the ones that are routed to a machine. Only IPv4
// ranges count, and only machines of the lab.
func (n *Network) RoutePods(machine string, ranges []netip.Prefix) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.ports[machine]
	if p == nil {
		return nil
	}
	var errs []error
	for pods, owner := range n.podRanges {
		if owner == machine && !slices.Contains(ranges, pods) {
			delete(n.podRanges, pods)
			errs = append(errs, netlink.RouteDel(&netlink.Route{Dst: ipNet(pods)}))
		}
	}
	for _, pods := range ranges {
		if pods.Addr().Is4() && n.podRanges[pods] != machine {
			n.podRanges[pods] = machine
			errs = append(errs, route(pods, p.link, p.Address))
		}
	}
	return errors.Join(errs...)
}
