//go:build linux

package resident

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/rpc"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"keelson/test/lab/layout"
	"keelson/test/lab/machine"
	"keelson/test/lab/network"
	"keelson/test/lab/web"
)

// A server implements the methods that protocol.go lists, in the form that net/rpc asks for.
type server struct {
	status  Status
	network *network.Network
	web     *web.Server
	around  machine.Surroundings
	routing sync.Once

	mu sync.Mutex
	// taken holds the names and addresses of hosts, booted or not.
	taken    map[string]bool
	machines []*machine.Machine
}

func serve(status Status) error {
	// The modes of a host's files must not depend on who started the lab.
	unix.Umask(0o022)
	s := &server{status: status, taken: map[string]bool{}}
	var err error
	if s.network, err = network.New(); err != nil {
		return err
	}
	if s.web, err = web.NewServer(s.network.Listen); err != nil {
		return err
	}
	s.status.InternetFD = s.network.InternetFD()
	s.around = machine.Surroundings{
		Dir: status.Dir, Authority: s.web.Authority(), Attach: s.network.Attach,
		ResolvConf: fmt.Appendf(nil, "nameserver %s\n", network.Resolver),
	}
	listener, err := net.Listen("unix", socketPath)
	if err := errors.Join(
		err,
		os.WriteFile(status.File(Authority), s.around.Authority, 0o644),
		os.WriteFile(status.File(ResolvConf), s.around.ResolvConf, 0o644),
		os.WriteFile(status.File(NSSwitch), []byte("passwd: files\ngroup: files\nhosts: files dns\n"), 0o644),
		rpc.RegisterName("Lab", s),
	); err != nil {
		return err
	}
	fmt.Println("ready")
	rpc.Accept(listener)
	return errors.New("the socket has failed")
}

func (s *server) Status(_ None, status *Status) error {
	*status = s.status
	return nil
}

func (s *server) Configure(config layout.Network, _ *None) error {
	return s.network.Configure(config)
}

func (s *server) Publish(p Publication, _ *None) error {
	return s.web.Publish(p.Catalog, p.Mirrors)
}

func (s *server) SetFault(f Fault, _ *None) error {
	return s.web.SetFault(f.Pattern, f.Fault)
}

func (s *server) Requests(_ None, requests *[]web.Request) error {
	*requests = s.web.Requests()
	return nil
}

func (s *server) StartHost(request NewHost, host *Host) error {
	spec, err := request.Machine.Complete()
	if err != nil {
		return err
	}
	if err := s.claim(spec.Name, spec.Address.String()); err != nil {
		return err
	}
	m, err := machine.Start(spec, request.Image, s.around)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.machines = append(s.machines, m)
	*host = describe(m)
	return nil
}

func (s *server) claim(name, address string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken[name] || s.taken[address] {
		return fmt.Errorf("the lab already has a host named %s or at %s", name, address)
	}
	s.taken[name], s.taken[address] = true, true
	return nil
}

func (s *server) RestartHost(request Restart, _ *None) error {
	m, err := s.find(request.Name)
	if err != nil {
		return err
	}
	return m.Restart(request.Loss)
}

func (s *server) RemoveHost(name string, _ *None) error {
	m, err := s.find(name)
	if err != nil {
		return err
	}
	err = errors.Join(m.Remove(), s.network.Detach(name))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.machines = slices.DeleteFunc(s.machines, func(other *machine.Machine) bool { return other == m })
	s.taken[name], s.taken[m.Address.String()] = false, false
	return err
}

func (s *server) find(name string) (*machine.Machine, error) {
	for _, m := range s.booted() {
		if m.Name == name {
			return m, nil
		}
	}
	return nil, fmt.Errorf("the lab has no host %s", name)
}

func (s *server) ListHosts(_ None, hosts *[]Host) error {
	for _, m := range s.booted() {
		*hosts = append(*hosts, describe(m))
	}
	return nil
}

func (s *server) booted() []*machine.Machine {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.machines)
}

func (s *server) masters() (addresses []netip.Addr) {
	for _, m := range s.booted() {
		if m.Role == layout.Master {
			addresses = append(addresses, m.Address)
		}
	}
	return addresses
}

func describe(m *machine.Machine) Host {
	return Host{Machine: m.Machine, Exec: m.ExecArgs(false), ExecOnTerminal: m.ExecArgs(true), ContainerdDir: m.ContainerdDir()}
}
