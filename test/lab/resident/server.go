//go:build linux

package resident

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/netip"
	"net/rpc"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"keelson/test/armexpand"
	"keelson/test/lab/azure"
	"keelson/test/lab/layout"
	"keelson/test/lab/machine"
	"keelson/test/lab/manager"
	"keelson/test/lab/network"
	"keelson/test/lab/web"
)

// A server implements each Method of this package, in the form that net/rpc asks for.
type server struct {
	status      Status
	network     *network.Network
	web         *web.Server
	around      machine.Surroundings
	azure       *azure.Services
	relay       *relay
	controlling sync.Once
	shelf       shelf
	engine      *armexpand.Engine
	manager     *manager.Manager
	// prepared says that somebody has named the cloud. The manager's lock guards it.
	prepared bool
	progress io.Writer

	mu sync.Mutex
	// taken holds the names and addresses of hosts, booted or not.
	taken map[string]bool
	hosts map[string]host
	// gone holds the names of hosts that were removed and have not come back.
	gone  map[string]bool
	cloud layout.Cloud
}

func serve(status Status) error {
	// The modes of a host's files must not depend on who started the lab.
	unix.Umask(0o022)
	unix.CloseOnExec(progressFD)
	unix.CloseOnExec(outsideFD)
	s := &server{status: status, taken: map[string]bool{}, hosts: map[string]host{}, gone: map[string]bool{}, azure: azure.New(network.BeforeNAT)}
	s.shelf = shelf{extended: map[string]bool{}, offers: map[string]offer{}, served: map[string]string{}, broken: web.Catalog{}}
	s.progress = progress{os.NewFile(progressFD, "progress")}
	s.engine = &armexpand.Engine{Dir: status.Dir, Progress: s.progress, Start: startOutside}
	s.manager = manager.New(ground{s}, s.azure, s.engine, s.progress)
	var err error
	if s.network, err = network.New(); err != nil {
		return err
	}
	s.azure.OnRoutes(func(hops map[netip.Prefix]netip.Addr) {
		if err := s.network.FollowTable(hops); err != nil {
			log.Print(err)
		}
	})
	if s.web, err = web.NewServer(s.network.Listen); err != nil {
		return err
	}
	if s.relay, err = startRelay(s.masters); err != nil {
		return err
	}
	s.status.InternetFD, s.status.VisitorFD = s.network.InternetFD(), s.network.VisitorFD()
	s.around = machine.Surroundings{
		Dir: status.Dir, Authority: s.web.Authority(), Attach: s.network.Attach,
		ResolvConf: fmt.Appendf(nil, "nameserver %s\n", layout.Resolver),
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

// progress goes to the log and, for as long as it listens, to whoever started the lab.
type progress struct{ starter *os.File }

func (p progress) Write(text []byte) (int, error) {
	_, _ = p.starter.Write(text)
	return os.Stderr.Write(text)
}

func (s *server) say(format string, args ...any) {
	fmt.Fprintf(s.progress, "lab: %s\n", fmt.Sprintf(format, args...))
}

func (s *server) Status(_ None, status *Status) error {
	*status = s.status
	return nil
}

func (s *server) Configure(config layout.Network, _ *None) error {
	return s.network.Configure(config)
}

func (s *server) SetFault(f Fault, _ *None) error {
	return s.web.SetFault(f.Pattern, f.Fault)
}

func (s *server) Requests(_ None, requests *[]web.Request) error {
	*requests = slices.DeleteFunc(s.web.Requests(), func(r web.Request) bool { return r.Client == bakery.Outbound })
	return nil
}
