//go:build linux

package resident

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"keelson/test/lab/layout"
	"keelson/test/lab/machine"
)

// A host has its description beside it, to be read while the machine is busy booting.
type host struct {
	Host
	machine *machine.Machine
}

func (s *server) StartHost(request NewHost, described *Host) (err error) {
	o, _ := s.offerOf(request.Machine.Kubernetes)
	*described, err = s.startHost(request.Machine, o.image(request.Machine, request.Programs))
	return err
}

func (s *server) startHost(spec layout.Machine, image machine.Image) (described Host, err error) {
	if spec, err = spec.Complete(); err != nil {
		return described, err
	}
	if err := s.claim(spec.Name, spec.Address.String()); err != nil {
		return described, err
	}
	m, err := machine.Start(spec, image, s.around)
	if err != nil {
		s.release(spec)
		return described, err
	}
	described = Host{Machine: spec, Exec: m.ExecArgs(false), ExecOnTerminal: m.ExecArgs(true), ContainerdDir: m.ContainerdDir()}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hosts[spec.Name] = host{described, m}
	return described, nil
}

func (s *server) claim(namesOrAddresses ...string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, wanted := range namesOrAddresses {
		if s.taken[wanted] {
			return fmt.Errorf("the lab already has a host named or at %s", wanted)
		}
	}
	for _, wanted := range namesOrAddresses {
		s.taken[wanted] = true
		delete(s.gone, wanted)
	}
	return nil
}

func (s *server) release(spec layout.Machine) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.hosts, spec.Name)
	s.taken[spec.Name], s.taken[spec.Address.String()], s.gone[spec.Name] = false, false, true
}

// updateHost changes a host, and reboots it if its address is new.
func (s *server) updateHost(spec layout.Machine) error {
	spec, err := spec.Complete()
	if err != nil {
		return err
	}
	h, err := s.find(spec.Name)
	if err != nil {
		return err
	}
	former := h.Machine.Address
	if spec.Address != former {
		if err := s.claim(spec.Address.String()); err != nil {
			return err
		}
	}
	o, _ := s.offerOf(spec.Kubernetes)
	h.machine.Update(spec, o.image(spec, nil))
	h.Machine = spec
	s.mu.Lock()
	s.hosts[spec.Name], s.taken[former.String()] = h, spec.Address == former
	s.mu.Unlock()
	if spec.Address == former {
		return s.network.Update(spec)
	}
	defer s.relay.leave(former)
	return h.machine.Restart(machine.Nothing)
}

func (s *server) RestartHost(request Restart, _ *None) error {
	h, err := s.find(request.Name)
	if err != nil {
		return err
	}
	defer s.relay.leave(h.Machine.Address)
	return h.machine.Restart(request.Loss)
}

func (s *server) removeHost(name string) error {
	h, err := s.find(name)
	if err != nil {
		return err
	}
	err = errors.Join(h.machine.Remove(), s.network.Detach(name))
	s.relay.leave(h.Machine.Address)
	s.release(h.Machine)
	return err
}

func (s *server) CutHost(names []string, _ *None) error { return s.network.Cut(names[0], names[1:]) }
func (s *server) HealHost(name string, _ *None) error   { return s.network.Heal(name) }

func (s *server) ListHosts(_ None, hosts *[]Host) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.hosts {
		if h.Machine.Name != bakery.Name {
			*hosts = append(*hosts, h.Host)
		}
	}
	return nil
}

func (s *server) find(name string) (host, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h, ok := s.hosts[name]
	if !ok {
		return h, fmt.Errorf("the lab has no host %s", name)
	}
	return h, nil
}

func (s *server) isGone(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.gone[name]
}

func (s *server) masters() (addresses []netip.Addr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.hosts {
		if h.Machine.Role == layout.Master {
			addresses = append(addresses, h.Machine.Address)
		}
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return addresses
}
