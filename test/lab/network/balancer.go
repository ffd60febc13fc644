//go:build linux

package network

import (
	"context"
	"crypto/tls"
	"log"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"keelson/test/lab/layout"
)

// A balancer is a load balancer's rule, and what its probe has found.
type balancer struct {
	layout.Balancer
	down map[netip.AddrPort]bool
}

func (b *balancer) healthy() []netip.AddrPort {
	return slices.DeleteFunc(slices.Clone(b.Backends), func(backend netip.AddrPort) bool { return b.down[backend] })
}

func (n *Network) startBalancer(ctx context.Context, config layout.Balancer) *balancer {
	b := &balancer{config, map[netip.AddrPort]bool{}}
	if b.Probe != nil {
		for _, backend := range b.Backends {
			up := slices.ContainsFunc(n.balancers, func(old *balancer) bool {
				return old.Frontend == b.Frontend && slices.Contains(old.healthy(), backend)
			})
			b.down[backend] = !up
			failures := b.Probe.Threshold
			if up {
				failures = 0
			}
			go n.watch(ctx, b, backend, failures)
		}
	}
	return b
}

// watch probes a backend. It takes one out as slowly as Azure would, since a
// node must cope with that, but does not make tests wait to see one come in.
func (n *Network) watch(ctx context.Context, b *balancer, backend netip.AddrPort, failures int) {
	const briskly = 250 * time.Millisecond
	for {
		if probe(ctx, b.Probe, backend.Addr()) {
			failures = 0
		} else {
			failures++
		}
		down, pause := failures >= b.Probe.Threshold, b.Probe.Interval
		if down {
			pause = briskly
		}
		n.mark(b, backend, down)
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (n *Network) mark(b *balancer, backend netip.AddrPort, down bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if b.down[backend] != down {
		b.down[backend] = down
		if err := n.writeRules(); err != nil {
			log.Print(err)
		}
	}
}

// prober trusts any certificate and has none of its own, like Azure's.
var prober = &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}

func probe(ctx context.Context, p *layout.Probe, backend netip.Addr) bool {
	ctx, cancel := context.WithTimeout(ctx, p.Interval)
	defer cancel()
	address := netip.AddrPortFrom(backend, p.Port).String()
	if p.Scheme == "tcp" {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		return err == nil && conn.Close() == nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.Scheme+"://"+address+p.Path, nil)
	if err != nil {
		return false
	}
	response, err := prober.RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
