//go:build linux

package apiserver

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"go.uber.org/zap"

	"keelson/agent/config"
	"keelson/agent/host"
	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/manifests"
	"keelson/steps"
	"keelson/test/fixture"
	"keelson/test/lab"
)

// A Site is where a master's etcd and API server run as bare processes.
type Site struct {
	// Root holds the master's files.
	Root string
	// URL is the API server's, and EtcdURL etcd's, which is plain HTTP.
	URL, EtcdURL string

	// These are the folders of the programs.
	etcd, kubernetes string
}

// NewSite finds the programs, and two free ports on loopback.
func NewSite(ctx context.Context, root string, progress io.Writer) (*Site, error) {
	store, err := lab.Store(progress)
	if err != nil {
		return nil, err
	}
	s := &Site{Root: root, URL: "https://" + freeAddress(), EtcdURL: "http://" + freeAddress()}
	s.etcd, s.kubernetes, err = store.ControlPlane(ctx)
	return s, err
}

// Etcd returns etcd's command line.
func (s *Site) Etcd() []string {
	return []string{
		filepath.Join(s.etcd, "etcd"), "--data-dir=" + s.Path("etcd"),
		"--listen-client-urls=" + s.EtcdURL, "--advertise-client-urls=" + s.EtcdURL, "--listen-peer-urls=http://127.0.0.1:0",
	}
}

// APIServer writes a master's files, and returns its API server's command line.
func (s *Site) APIServer(ctx context.Context, n *config.Node) ([]string, error) {
	planned, err := steps.Plan(n, host.ExampleFacts(n), steps.Request{})
	if err != nil {
		return nil, err
	}
	runner := plan.Runner{Host: &host.Host{Root: s.Root, Log: zap.NewNop()}, Watcher: Unwatched{}, FilesOnly: true}
	if result := runner.Run(ctx, planned); result.Failure != nil {
		return nil, fmt.Errorf("%+v", *result.Failure)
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
	return append([]string{filepath.Join(s.kubernetes, manifests.APIServer)}, command.Args()...), nil
}

// Launch starts a command line, with its log in Root.
func (s *Site) Launch(line []string) (stop func(), _ error) {
	log, err := os.Create(s.Path(filepath.Base(line[0]) + ".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return func() { _, _ = cmd.Process.Kill(), cmd.Wait() }, cmd.Start()
}

// Path returns where one of the master's files is.
func (s *Site) Path(name string) string { return filepath.Join(s.Root, name) }

// Kubectl returns the path of the kubectl that goes with the API server.
func (s *Site) Kubectl() string { return filepath.Join(s.kubernetes, "kubectl") }

// As returns the agent's client, as one of the master's leaves.
func (s *Site) As(leaf string) *kube.Client {
	return &kube.Client{
		Server: s.URL, CAFile: s.Path(manifests.ClusterCAFile), CertFile: s.Path(manifests.CertFile(leaf)), KeyFile: s.Path(manifests.KeyFile(leaf)),
	}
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
