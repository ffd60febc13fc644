//go:build linux

// Package apiserver runs a master's real etcd and API server on loopback, with the
// flags and files that the agent would give them, for tests that need no node.
// There are no controllers: no pod is made, and no certificate is signed.
package apiserver

import (
	"os"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"keelson/agent/config"
	"keelson/certs"
	"keelson/manifests"
	"keelson/test/fixture"
)

// A Server is a running API server.
type Server struct {
	*Site
	t    testing.TB
	stop func()
}

// Start runs the API server of a master's config until the test ends.
func Start(t testing.TB, n *config.Node) *Server {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the real API server")
	}
	site, err := NewSite(t.Context(), t.TempDir(), t.Output())
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{Site: site, t: t, stop: func() {}}
	s.run(append(s.Etcd(), "--unsafe-no-fsync"))
	s.Restart(n)
	return s
}

// Restart runs the API server again, with another config and the same data.
func (s *Server) Restart(n *config.Node) {
	s.t.Helper()
	s.stop()
	line, err := s.APIServer(s.t.Context(), n)
	if err != nil {
		s.t.Fatal(err)
	}
	s.stop = s.run(line)

	api := s.As(certs.Admin)
	for deadline := time.Now().Add(3 * time.Minute); api.Healthy(s.t.Context(), "/readyz") != nil; time.Sleep(100 * time.Millisecond) {
		log, _ := os.ReadFile(s.Path(manifests.APIServer + ".log"))
		if time.Now().After(deadline) || strings.Contains(string(log), `"command failed"`) || strings.HasPrefix(string(log), "Error:") {
			s.t.Fatalf("the API server is not ready:\n%s", log[max(0, len(log)-4000):])
		}
	}
}

func (s *Server) run(line []string) (stop func()) {
	stop, err := s.Launch(line)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(stop)
	return stop
}

// RESTConfig is the admin's.
func (s *Server) RESTConfig() *rest.Config {
	admin := s.As(certs.Admin)
	return &rest.Config{Host: s.URL, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAFile: admin.CAFile, CertFile: admin.CertFile, KeyFile: admin.KeyFile}}
}

// Client is the admin's.
func (s *Server) Client() *kubernetes.Clientset {
	return fixture.Must(kubernetes.NewForConfig(s.RESTConfig()))
}
