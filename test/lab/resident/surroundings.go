//go:build linux

package resident

import (
	"net/netip"

	"keelson/test/lab/network"
	"keelson/test/lab/web"
)

// The resident's methods for what surrounds the VNET: proxies, DNS servers and strangers.
const (
	ServeProxy Method[web.Proxy, None]          = "ServeProxy"
	GetProxied Method[None, []web.ProxyRequest] = "Proxied"
	GetQueries Method[None, []network.Query]    = "Queries"
	// GetStranger returns the resident's descriptor for a namespace at a public address.
	GetStranger Method[netip.Addr, int] = "Stranger"
)

func (s *server) ServeProxy(p web.Proxy, _ *None) error {
	if err := s.web.ServeProxy(p, s.network.ListenInside, s.network.DialSite); err != nil || p.Optional {
		return err
	}
	return s.network.CloseOff()
}

func (s *server) Proxied(_ None, requests *[]web.ProxyRequest) error {
	*requests = s.web.ProxyRequests()
	return nil
}

func (s *server) Queries(_ None, queries *[]network.Query) error {
	*queries = s.network.Queries()
	return nil
}

func (s *server) Stranger(at netip.Addr, fd *int) (err error) {
	*fd, err = s.network.StrangerFD(at)
	return err
}
