//go:build linux

package resident

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"keelson/agent/config"
	"keelson/test/lab/network"
)

// AdminConfig returns the kubeconfig's client settings, with connections that
// go straight to a master from the fabric. So the lab can see a cluster that is
// private, or whose load balancer is the thing under test.
func AdminConfig(kubeconfig, fabric string, masters func() []netip.Addr) (*rest.Config, error) {
	settings, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	settings.QPS = -1
	settings.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	settings.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return DialMaster(ctx, fabric, masters())
	}
	return settings, nil
}

// DialMaster connects to the first master whose API server listens.
func DialMaster(ctx context.Context, fabric string, masters []netip.Addr) (conn net.Conn, err error) {
	err = errors.New("the lab has no master")
	for _, master := range masters {
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		conn, err = network.DialFrom(attempt, fabric, netip.AddrPortFrom(master, config.APIPort).String())
		cancel()
		if err == nil {
			break
		}
	}
	return conn, err
}
