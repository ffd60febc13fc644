//go:build linux

package network

import (
	"log"
	"net"
	"net/http"
	"net/netip"

	"github.com/vishvananda/netlink"
)

// BeforeNAT returns the address that a request had when it left its machine.
// Machines share a public one, so only the fabric's table can tell them apart.
func BeforeNAT(r *http.Request) netip.Addr {
	client, _ := netip.ParseAddrPort(r.RemoteAddr) // the server wrote it
	server := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	flows, err := netlink.ConntrackTableList(netlink.ConntrackTable, netlink.FAMILY_V4)
	if err != nil {
		log.Print(err)
	}
	for _, flow := range flows {
		if back := flow.Reverse; back.DstPort == client.Port() && back.DstIP.Equal(client.Addr().AsSlice()) && back.SrcIP.Equal(server.IP) {
			original, _ := netip.AddrFromSlice(flow.Forward.SrcIP)
			return original.Unmap()
		}
	}
	return client.Addr()
}
