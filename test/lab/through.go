//go:build linux

package lab

import (
	"context"
	"fmt"
	"net"

	"k8s.io/client-go/rest"

	"keelson/agent/config"
	"keelson/test/lab/layout"
	"keelson/test/lab/network"
)

// A Balancer is one of the load balancers in front of the API.
type Balancer string

// The balancers.
const (
	InternalBalancer Balancer = "internal"
	PublicBalancer   Balancer = "public"
)

// Through returns the admin's settings, with connections that pass one of the
// template's load balancers and its security rules. They come from an address in
// the VNET that is no host's or, to the public one, from the operator's.
func (l *Lab) Through(ctx context.Context, which Balancer) (*rest.Config, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.deployed == nil {
		return nil, errNotDeployed
	}
	settings, err := l.RESTConfig(ctx)
	if err != nil {
		return nil, err
	}
	for _, b := range l.deployed.Network.Balancers {
		public := layout.PublicAddresses.Contains(b.Frontend.Addr())
		if b.Frontend.Port() != config.APIPort || public != (which == PublicBalancer) {
			continue
		}
		from := l.client.Internet()
		if !public {
			from, settings.Host = l.client.Visitor(), "https://"+b.Frontend.String()
		}
		settings.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return network.DialFrom(ctx, from, b.Frontend.String())
		}
		return settings, nil
	}
	return nil, fmt.Errorf("the template has no %s load balancer for the API", which)
}
