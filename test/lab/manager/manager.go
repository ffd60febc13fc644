// Package manager is the part of the lab's Resource Manager that changes things:
// deployments, writes to single resources, and the operations that outlast their
// requests. It follows Microsoft's references, and shares no code with keelson.
package manager

import (
	"io"
	"net/netip"
	"slices"
	"sync"

	"keelson/test/armexpand"
	"keelson/test/lab/azure"
	"keelson/test/lab/command"
	"keelson/test/lab/deployment"
	"keelson/test/lab/layout"
)

// A Ground is where machines run.
type Ground interface {
	// Serve has the publishers serve what a node config names, as far as the lab
	// has it, and returns the digests of all downloads, by URL.
	Serve(config []byte) (map[string]string, error)
	// Show tells the services what exists.
	Show(layout.Layout) error
	Connect(layout.Network) error

	Boot(layout.Machine) error
	Change(was, now layout.Machine) error
	Reimage(name string, allDisks bool) error
	Reboot(name string) error
	Destroy(name string) error
	// Run runs a command on a machine, as root.
	Run(name string, args ...string) (command.Result, error)
}

// A Manager holds the lab's subscription.
type Manager struct {
	ground   Ground
	services *azure.Services
	engine   *armexpand.Engine
	log      io.Writer

	// building is held while the ground follows the subscription, and guards the two fields after it.
	building sync.Mutex
	hosts    map[string]layout.Machine
	network  layout.Network

	mu           sync.Mutex
	subscription deployment.Subscription
	// shown is what the services were last told, before states were added.
	shown       layout.Layout
	deployments []*rollout
	operations  map[string]*operation
	// latest is the last operation on each resource, by its id in lower case.
	latest map[string]*operation
	// runs has the last run of the extension on each machine, by its unique id.
	runs    map[string]*run
	plants  []*plant
	exposed []string
	record  Record
}

// A Record says what Resource Manager has done, oldest first.
type Record struct {
	Writes []Write
	// Runs has a host's name for each start of its extension.
	Runs []string
}

// A Write is one change to a resource, by a deployment or a request of its own.
type Write struct {
	// Verb is PUT, PATCH, DELETE or an action in lower case, such as "reimage".
	Verb, ID string
}

// New returns the manager of an empty subscription, which answers for services from now on.
func New(ground Ground, services *azure.Services, engine *armexpand.Engine, log io.Writer) *Manager {
	m := &Manager{
		ground: ground, services: services, engine: engine, log: log,
		// An empty subscription leaves the network to the light path.
		network: layout.Network{Names: map[string]netip.Addr{}},
		hosts:   map[string]layout.Machine{}, operations: map[string]*operation{}, latest: map[string]*operation{}, runs: map[string]*run{},
	}
	services.WriteThrough(m.answer)
	return m
}

// Alter changes the subscription behind Azure's back, and waits for the ground
// to follow. A machine that it adds has its extension's script, which is not run.
func (m *Manager) Alter(change func(*deployment.Subscription) error) error {
	m.mu.Lock()
	err := change(&m.subscription)
	m.holdNew()
	m.mu.Unlock()
	if err != nil {
		return err
	}
	return m.build()
}

// Layout returns what the subscription describes.
func (m *Manager) Layout() layout.Layout {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.subscription.Layout()
}

// Record returns what has been done so far.
func (m *Manager) Record() Record {
	m.mu.Lock()
	defer m.mu.Unlock()
	return Record{slices.Clone(m.record.Writes), slices.Clone(m.record.Runs)}
}

// Expose is deployment.Subscription.Expose.
func (m *Manager) Expose() error {
	return m.Alter(func(s *deployment.Subscription) (err error) {
		m.exposed, err = s.Expose()
		for _, id := range m.exposed {
			m.noteRoutes(id)
		}
		return err
	})
}

// CheckExposed names the resources that have lost what Expose added.
func (m *Manager) CheckExposed() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.exposed == nil {
		return errNotExposed
	}
	return m.subscription.CheckExposed(m.exposed)
}
