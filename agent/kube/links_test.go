package kube

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"keelson/agent/failure"
	"keelson/agent/wait"
	"keelson/certs"
	"keelson/test/fixture"
)

func TestTheFirstBrokenLinkIsNamed(t *testing.T) {
	ours, theirs := fixture.Must(certs.NewAuthority(certs.ClusterCA)), fixture.Must(certs.NewAuthority(certs.ClusterCA))
	caFile := filepath.Join(t.TempDir(), "ca.crt")
	if err := os.WriteFile(caFile, ours.Certificate, 0o600); err != nil {
		t.Fatal(err)
	}
	serve := func(authority certs.Pair, name string, issued time.Time, status int, body ...string) *httptest.Server {
		pair := fixture.Must(fixture.Must(certs.ParseAuthority(authority)).Issue(certs.Leaf{User: "api", Hosts: []string{name}}, issued))
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.WriteHeader(status)
			_, _ = io.WriteString(w, strings.Join(body, ""))
		}))
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.TLS = &tls.Config{Certificates: []tls.Certificate{fixture.Must(tls.X509KeyPair(pair.Certificate, pair.Key))}}
		server.StartTLS()
		t.Cleanup(server.Close)
		return server
	}
	const here = "127.0.0.1"
	now := time.Now()
	cases := []struct {
		server *httptest.Server
		want   failure.Kind
		heals  bool
	}{
		{serve(ours, here, now, 201), failure.APIRefused, true},
		{serve(ours, here, now, 0), failure.APIUnreachable, true},
		{serve(theirs, here, now, 201), failure.APIUntrusted, false},
		{serve(ours, "other.test", now, 201), failure.APIWrongName, true},
		{serve(theirs, "proxy.test", now, 201), failure.APIUntrusted, false},
		{serve(ours, here, now.Add(3*time.Hour), 201), failure.APICertificateEarly, true},
		{serve(ours, here, now.Add(-certs.LeafLifetime-time.Hour), 201), failure.APICertificateExpired, true},
		{serve(ours, here, now.Add(3*time.Hour), 0), failure.APICertificateTime, true},
		{serve(ours, here, now, 429), failure.APIThrottled, true},
		{serve(ours, here, now, 429, "The apiserver is shutting down, please try again later."), failure.ControlPlaneNotReady, true},
		{serve(ours, here, now, 401), failure.APIUnauthorized, true},
		{serve(ours, here, now, 503), failure.ControlPlaneNotReady, true},
	}
	good := &Client{Server: serve(ours, here, now, 201).URL, CAFile: caFile, Token: fixture.Token}
	if err := good.Authenticate(t.Context()); err != nil {
		t.Errorf("a good server: %v", err)
	}
	cases[0].server.Close()
	for _, c := range cases {
		err := (&Client{Server: c.server.URL, CAFile: caFile, Token: fixture.Token}).Authenticate(t.Context())
		if err == nil || failure.Of(err).Kind != c.want || wait.IsTransient(err) != c.heals || strings.Contains(err.Error(), "planted") {
			t.Errorf("got %v (heals: %v), want %s", err, wait.IsTransient(err), c.want.ID)
		}
	}

	// A real lookup would leave the machine; the lab has that case.
	lookup := &url.Error{Op: "Post", Err: &net.OpError{Op: "dial", Err: &net.DNSError{Name: "api.test", IsNotFound: true}}}
	if got := failure.Of(good.name(lookup)); got.Kind != failure.APINameUnresolved {
		t.Errorf("got %v", got)
	}
}

func TestHealthyNamesTheChecksThatFail(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusInternalServerError)
		fmt.Fprint(w, "[+]ping ok\n[-]etcd failed: reason withheld\n[-]informer-sync failed: x\nreadyz check failed\n")
	}))
	defer server.Close()
	if err := (&Client{Server: server.URL}).Healthy(t.Context(), "/readyz"); err == nil || !strings.HasSuffix(err.Error(), "these checks fail: etcd, informer-sync") {
		t.Errorf("got %v", err)
	}
}
