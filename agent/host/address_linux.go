package host

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// ownAddress returns one of the planned addresses if the host has it, or else the
// primary address of the interface with the default route. It only reads the
// kernel's tables.
func ownAddress(ipv4 bool, planned []netip.Addr) (netip.Addr, error) {
	family, name := netlink.FAMILY_V6, "IPv6"
	if ipv4 {
		family, name = netlink.FAMILY_V4, "IPv4"
	}
	addresses, addressErr := netlink.AddrList(nil, family)
	routes, routeErr := netlink.RouteList(nil, family)
	if err := errors.Join(addressErr, routeErr); err != nil {
		return netip.Addr{}, err
	}
	for _, a := range addresses {
		if slices.Contains(planned, addressOf(a)) {
			return addressOf(a), nil
		}
	}
	slices.SortStableFunc(routes, func(a, b netlink.Route) int { return a.Priority - b.Priority })
	for _, route := range routes {
		if route.Dst != nil && !route.Dst.IP.IsUnspecified() {
			continue
		}
		// DHCP names its own address as the route's source, whatever others the interface has.
		if source, ok := netip.AddrFromSlice(route.Src); ok {
			return source.Unmap(), nil
		}
		for _, a := range addresses {
			if a.LinkIndex == route.LinkIndex && a.IP.IsGlobalUnicast() && a.Flags&unix.IFA_F_SECONDARY == 0 {
				return addressOf(a), nil
			}
		}
	}
	return netip.Addr{}, fmt.Errorf("no interface has both an %s address and a default route", name)
}

func checkOwn(address netip.Addr) error {
	addresses, err := netlink.AddrList(nil, netlink.FAMILY_ALL)
	if err == nil && !slices.ContainsFunc(addresses, func(a netlink.Addr) bool { return addressOf(a) == address }) {
		return fmt.Errorf("no interface has the address %s, given by --node-ip now or kept in %s", address, IdentityFile)
	}
	return err
}

func addressOf(a netlink.Addr) netip.Addr {
	address, _ := netip.AddrFromSlice(a.IP)
	return address.Unmap()
}
