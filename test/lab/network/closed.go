//go:build linux

package network

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"keelson/test/lab/layout"
	"keelson/test/lab/web"
)

// proxyAddress is where a proxy is that goes by a name.
var proxyAddress = netip.MustParseAddr("198.18.2.80")

// CloseOff takes every way to the internet from the machines that have a role.
func (n *Network) CloseOff() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
	return n.writeRules()
}

// occupy gives the fabric an address, at which every host reaches it whatever its rules.
func occupy(address netip.Addr) error {
	if !address.Is4() || !address.IsGlobalUnicast() || address == layout.WireServer {
		return fmt.Errorf("nothing in the lab can be at %s", address)
	}
	return bringUp("lo", single(address))
}

// ListenInside opens a port for a server of the user's, which needs no way out to be reached.
func (n *Network) ListenInside(host, port string) (net.Listener, error) {
	address, notLiteral := netip.ParseAddr(host)
	if notLiteral != nil {
		address = proxyAddress
		n.mu.Lock()
		n.siteNames[strings.ToLower(host)] = address
		n.mu.Unlock()
	}
	if err := occupy(address); err != nil {
		return nil, err
	}
	return net.Listen("tcp", net.JoinHostPort(address.String(), port))
}

// DialSite is a proxy's way to a site. The cluster's own names and addresses,
// and all private ones, are refused without a packet being sent.
func (n *Network) DialSite(ctx context.Context, host, port string) (conn net.Conn, err error) {
	address, notLiteral := netip.ParseAddr(host)
	if notLiteral != nil {
		address = n.lookUp(host, true)
	}
	switch {
	case !address.IsValid() && isInternal(host):
		return nil, web.ErrForbidden
	case !address.IsValid():
		return nil, fmt.Errorf("%s does not resolve", host)
	case !CanServe(address.String()) || layout.PublicAddresses.Contains(address) || address == layout.Metadata:
		return nil, web.ErrForbidden
	}
	err = Within(n.internet, func() error {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(address.String(), port))
		return err
	})
	return conn, err
}

func isInternal(name string) bool {
	i := strings.LastIndex(name, ".")
	return i < 0 || name[i:] == ".svc" || name[i:] == ".local" || name[i:] == ".internal"
}
