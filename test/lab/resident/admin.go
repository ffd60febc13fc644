//go:build linux

package resident

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// AdminConfig returns the kubeconfig's client settings, with connections that
// go straight to a master. So the lab can see a cluster that is private, or
// whose load balancer is the thing under test.
func AdminConfig(kubeconfig string) (*rest.Config, error) {
	settings, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	settings.QPS = -1
	settings.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	settings.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, _, err := DialMaster(ctx)
		return conn, err
	}
	return settings, nil
}

// DialMaster connects, through the resident's relay, to the API server that it
// finds best, and says which that is.
func DialMaster(ctx context.Context) (net.Conn, netip.AddrPort, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", relayPath)
	if err != nil {
		return nil, netip.AddrPort{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	// The relay says nothing more until the client has, so this reads only the greeting.
	greeting := make([]byte, 1024)
	n, err := io.ReadAtLeast(conn, greeting, 1)
	master, notAnAddress := netip.ParseAddrPort(string(greeting[:n]))
	if err == nil && notAnAddress != nil {
		err = errors.New(string(greeting[:n]))
	}
	if err != nil {
		_ = conn.Close()
		return nil, master, err
	}
	return conn, master, nil
}
