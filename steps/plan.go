// Package steps says what a node is. It is pure: a config and a host's facts go
// in, and a plan comes out.
package steps

import (
	"slices"
	"strings"
	"sync"

	"keelson/agent/azure"
	"keelson/agent/config"
	"keelson/agent/crash"
	"keelson/agent/cri"
	"keelson/agent/etcd"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/input"
	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/agent/systemd"
	"keelson/certs"
	"keelson/manifests"
)

// planner holds what the steps of one node share. Its clients connect on first use.
type planner struct {
	manifests.Node
	facts     host.Facts
	keys      keys
	diagnosis bool
	// made returns the node's origin, and rendered a master's addons. Each is worked out once.
	made     func() plan.Origin
	rendered func() ([]manifests.Addon, input.Problems)

	systemd *systemd.Manager
	runtime *cri.Client
	// api is the admin on a master, and the kubelet on a worker.
	api *kube.Client
	// nodeAPI is the same user, for the steps after the Node exists.
	nodeAPI *kube.Client
	listing *resource.Listing
	azure   *azure.Client

	master  *etcd.Master
	restore *etcd.Restore
	// founding is nil unless the API server may start beside a new etcd.
	founding *resource.LoneFounding

	steps []plan.Step
	turn  plan.Turn
	// refusals join the guards, and problems are those of the config that only a step can see.
	refusals []func(*host.Host) error
	problems input.Problems
	commands []manifests.Command
	// names holds the paths that each file of the plan names.
	names map[string][]plan.Ref
}

// A Request is what a run was given beside the config.
type Request struct {
	// Text is the config as it was written, which the node keeps.
	Text []byte
	// Restore, on a master, replaces the cluster's data on the way.
	Restore *etcd.Restore

	// diagnosis is set for a plan in which each need must be a possible cause.
	diagnosis bool
}

// Plan returns the verified plan for a valid config. The error has a kind from the catalogue.
func Plan(n *config.Node, facts host.Facts, request Request) (*plan.Plan, error) {
	p, err := buildSound(n, facts, request)
	if err != nil {
		return nil, err
	}
	return &plan.Plan{Guards: append(p.guards(), p.refusals...), Steps: p.steps, Turn: p.turn, Origin: p.made}, nil
}

// buildSound is build for a plan that must be able to run.
func buildSound(n *config.Node, facts host.Facts, request Request) (*planner, error) {
	p, problems := build(n, facts, request)
	if len(problems) > 0 {
		return nil, failure.ConfigInvalid.Wrap(problems)
	}
	if missing := unsupported(n); len(missing) > 0 {
		return nil, failure.Unsupported.New("it needs %s", strings.Join(missing, ", "))
	}
	return p, nil
}

func unsupported(n *config.Node) []string {
	return slices.Concat(n.Requires, unsupportedNetwork(n))
}

func build(n *config.Node, facts host.Facts, request Request) (*planner, input.Problems) {
	p := &planner{
		Node: manifests.Node{
			Node: n, Name: facts.Name, Addresses: facts.Addresses, CPUs: facts.CPUs, Container: facts.Container, ResolvConf: facts.ResolvConf,
			InCloud: facts.InCloud, Build: facts.OS.Build,
		},
		facts: facts, restore: request.Restore, diagnosis: request.diagnosis,
		systemd: &systemd.Manager{}, names: map[string][]plan.Ref{},
	}
	if p.runtime = cri.New(p.RuntimeEndpoint()); n.OnWindows() {
		p.ResolvConf = ""
	}
	p.made = sync.OnceValue(func() plan.Origin {
		defer crash.Keep()
		return originOf(n)
	})
	p.rendered = sync.OnceValues(func() ([]manifests.Addon, input.Problems) {
		defer crash.Keep()
		return p.Addons()
	})
	if n.Role == config.Master {
		// The two are a third of the work, which another core can do meanwhile.
		go func() {
			defer func() { _ = recover() }() // the planner's own call panics again
			p.made()
			_, _ = p.rendered()
		}()
	}
	p.problems, p.azure = p.keys.read(n), azure.For(n, facts.OnAzure)
	p.api = &kube.Client{Server: p.APIServerURL(), CAFile: manifests.ClusterCAFile, CertFile: manifests.CertFile(certs.Admin), KeyFile: manifests.KeyFile(certs.Admin)}
	p.listing = &resource.Listing{API: p.api, Selector: manifests.ManagedSelector}
	if n.Role == config.Worker {
		p.api.CertFile, p.api.KeyFile = manifests.KubeletClientFile, manifests.KubeletClientFile
	}

	p.config(request.Text)
	if n.OnWindows() {
		p.windowsWorker()
	} else {
		p.linuxNode()
	}
	p.origin()

	problems := p.problems
	for _, command := range p.commands {
		problems = append(problems, command.Problems()...)
	}
	if collisions := p.collisions(); len(collisions) > 0 {
		problems.Merge(collisions)
	} else {
		problems.Merge((&plan.Plan{Steps: p.steps}).Verify())
	}
	return p, problems
}

func (p *planner) linuxNode() {
	p.agent()
	p.trust()
	p.host()
	p.cloudConfig()
	p.podRules()
	late := p.downloads()
	p.containerd()
	for _, a := range late {
		p.download(a)
	}
	if p.Role == config.Master {
		p.certificates()
		p.etcd()
		p.kubelet()
		p.controlPlane()
		p.access()
		p.addons()
		p.cloudController()
	} else {
		p.join()
		p.kubelet()
	}
	p.node()
	p.podNetwork()
	p.cloudNode()
	p.upkeep()
	p.renewal()
	p.routeTable()
	p.units()
}

func (p *planner) step(id string, needs []string, resources ...plan.Resource) {
	p.steps = append(p.steps, plan.Step{ID: id, Needs: needs, Resources: resources})
}

func needs(ids ...string) []string { return ids }

// planned returns those of the steps that this node has, so far.
func (p *planner) planned(ids ...string) []string {
	return slices.DeleteFunc(ids, func(id string) bool {
		return !slices.ContainsFunc(p.steps, func(s plan.Step) bool { return s.ID == id })
	})
}

// soFar returns all the steps that this node has, so far.
func (p *planner) soFar() (ids []string) {
	for _, step := range p.steps {
		ids = append(ids, step.ID)
	}
	return ids
}

// endsBeside returns the fewest steps that come after all so far, leaving one out.
func (p *planner) endsBeside(left string) (ids []string) {
	for _, step := range p.steps {
		if step.ID != left {
			ids = append(slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(step.Needs, id) }), step.ID)
		}
	}
	return ids
}

// settings is a config file that holds no secret.
func (p *planner) settings(path string, content []byte) resource.File {
	p.names[path] = p.PathsIn(path, content)
	return resource.File{Path: path, Content: content, Access: resource.Public, Names: p.names[path]}
}

// command records a component's flags, and returns the paths that they name.
func (p *planner) command(c manifests.Command) []plan.Ref {
	p.commands = append(p.commands, c)
	return c.Paths()
}

// service is a unit that runs now and at every boot.
func (p *planner) service(unit resource.Unit, definition []byte) []plan.Resource {
	unit.Systemd = p.systemd
	return []plan.Resource{resource.UnitFile(unit.Name, definition), resource.Enabled{Unit: unit.Name}, unit}
}

// freshAPI is another client for api's user. It reads the certificate anew, which the kubelet may have replaced.
func (p *planner) freshAPI() *kube.Client {
	return &kube.Client{Server: p.api.Server, CAFile: p.api.CAFile, CertFile: p.api.CertFile, KeyFile: p.api.KeyFile}
}

// tokenAPI signs in with the pool's token.
func (p *planner) tokenAPI() *kube.Client {
	return &kube.Client{Server: p.api.Server, CAFile: p.api.CAFile, Token: p.BootstrapToken}
}

func uses(by string, paths ...string) []plan.Ref {
	refs := make([]plan.Ref, len(paths))
	for i, path := range paths {
		refs[i] = plan.Ref{Path: path, By: by}
	}
	return refs
}
