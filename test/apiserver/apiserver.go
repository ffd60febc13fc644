//go:build linux

// Package apiserver runs a master's real etcd and API server on loopback, with the
// flags and files that the agent would give them, for tests that need no node.
// There are no controllers: no pod is made, and no certificate is signed.
package apiserver

import (
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"keelson/agent/config"
	"keelson/agent/host"
	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/certs"
	"keelson/manifests"
	"keelson/steps"
	"keelson/test/fixture"
	"keelson/test/lab"
)

// A Server is a running API server.
type Server struct {
	// Root holds the master's files.
	Root string
	// URL is the API server's, and EtcdURL etcd's, which is plain HTTP.
	URL, EtcdURL string

	t        testing.TB
	programs string
	stop     func()
}

// Start runs the API server of a master's config until the test ends.
func Start(t testing.TB, n *config.Node) *Server {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the real API server")
	}
	store := fixture.Must(lab.Store(t.Output()))
	etcd, programs, err := store.ControlPlane(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{Root: t.TempDir(), URL: "https://" + freeAddress(), EtcdURL: "http://" + freeAddress(), t: t, programs: programs, stop: func() {}}
	s.run(filepath.Join(etcd, "etcd"), "--data-dir="+s.Path("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+s.EtcdURL, "--advertise-client-urls="+s.EtcdURL, "--listen-peer-urls=http://127.0.0.1:0")
	s.Restart(n)
	return s
}

// Restart runs the API server again, with another config and the same data.
func (s *Server) Restart(n *config.Node) {
	s.t.Helper()
	s.stop()
	planned := fixture.Must(steps.Plan(n, host.ExampleFacts(n), steps.Request{}))
	runner := plan.Runner{Host: &host.Host{Root: s.Root, Log: zap.NewNop()}, Watcher: Unwatched{}, FilesOnly: true}
	if result := runner.Run(s.t.Context(), planned); result.Failure != nil {
		s.t.Fatalf("%+v", *result.Failure)
	}
	all, _, _ := steps.Preview(n)
	command := manifests.Command{Component: manifests.APIServer, Flags: all[manifests.APIServer]}
	for _, ref := range command.Paths() {
		_, flag, _ := strings.Cut(ref.By, " ")
		command.Flags[flag] = strings.Replace(command.Flags[flag], ref.Path, s.Path(ref.Path), 1)
	}
	_, port, _ := net.SplitHostPort(strings.TrimPrefix(s.URL, "https://"))
	maps.Copy(command.Flags, config.Flags{
		"--bind-address": "127.0.0.1", "--secure-port": port, "--etcd-servers": s.EtcdURL, "--etcd-cafile": "", "--etcd-certfile": "", "--etcd-keyfile": "",
	})
	s.stop = s.run(filepath.Join(s.programs, manifests.APIServer), command.Args()...)

	api := s.As(certs.Admin)
	for deadline := time.Now().Add(3 * time.Minute); api.Healthy(s.t.Context(), "/readyz") != nil; time.Sleep(100 * time.Millisecond) {
		log, _ := os.ReadFile(s.Path(manifests.APIServer + ".log"))
		if time.Now().After(deadline) || strings.Contains(string(log), `"command failed"`) || strings.HasPrefix(string(log), "Error:") {
			s.t.Fatalf("the API server is not ready:\n%s", log[max(0, len(log)-4000):])
		}
	}
}

func (s *Server) run(program string, args ...string) (stop func()) {
	log := fixture.Must(os.Create(s.Path(filepath.Base(program) + ".log")))
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	stop = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	s.t.Cleanup(stop)
	return stop
}

// Path returns where one of the master's files is.
func (s *Server) Path(name string) string { return filepath.Join(s.Root, name) }

// Kubectl returns the path of the kubectl that goes with the API server.
func (s *Server) Kubectl() string { return filepath.Join(s.programs, "kubectl") }

// As returns the agent's client, as one of the master's leaves.
func (s *Server) As(leaf string) *kube.Client {
	return &kube.Client{
		Server: s.URL, CAFile: s.Path(manifests.ClusterCAFile), CertFile: s.Path(manifests.CertFile(leaf)), KeyFile: s.Path(manifests.KeyFile(leaf)),
	}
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

// Unwatched is a watcher for runs that nobody follows.
type Unwatched struct{}

// Status implements plan.Watcher.
func (Unwatched) Status(string, string) {}

// Finished implements plan.Watcher.
func (Unwatched) Finished(plan.StepResult) {}

func freeAddress() string {
	listener := fixture.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return fmt.Sprint(listener.Addr())
}
