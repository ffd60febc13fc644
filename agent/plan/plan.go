// Package plan is the graph of what a node should be, the rules that a graph
// must meet, and the runner that makes a host match one.
package plan

import (
	"context"

	"keelson/agent/host"
)

// A Plan is everything that one node should be.
type Plan struct {
	// Guards refuse a host before anything on it changes. They only read files.
	Guards []func(*host.Host) error
	// Steps come after the steps that they need, and are reported in this order.
	Steps []Step
	// Turn, if set, is taken before any change to a disruptive program or to what it reads.
	Turn Turn
	// Origin, of a whole node's plan, returns what the node is made from.
	Origin func() Origin
}

// A Turn keeps several nodes from making disruptive changes at once.
type Turn interface {
	// Take returns once this node may disrupt the program, which is a resource's name.
	Take(ctx context.Context, h *host.Host, program string) error
	// End is told how every run ended, whether or not it took the turn.
	End(ctx context.Context, failed *Failure) error
}

// A Step is resources that are settled in order, once the steps it needs are done.
type Step struct {
	ID        string
	Needs     []string
	Resources []Resource
	// Whole is set if another step's failure must not stop this one.
	Whole bool
}

// A Resource is one thing that a node should have.
type Resource interface {
	// Spec says what the resource is, without looking at any host.
	Spec() Spec
	// Observe compares the host with the resource and never changes it. It returns
	// nil if they agree. Applying, and showing a dry run, both start here.
	Observe(ctx context.Context, env Env) (*Change, error)
}

// A Spec is a resource's place in the plan.
type Spec struct {
	// Name is unique in the plan, such as "file /etc/containerd/config.toml".
	Name   string
	Effect Effect
	// Makes lists the paths that exist once the resource is settled.
	Makes []string
	// Content is set when those paths are files whose content the plan decides.
	Content bool
	// Covers is set when whatever lies beneath those paths exists too.
	Covers bool
	// Names lists the paths that its flags or its content name.
	Names []Ref
	// Program is set when the resource runs: it then needs all that it names, all
	// that those files name in turn, and a restart when any of them is rewritten.
	Program bool
	// Disruptive is set when the whole cluster may notice the program's restart.
	Disruptive bool
	// Mounts, unless nil, are the only paths that the program can see.
	Mounts []Mount
}

// Effect is how far beyond files a resource reaches.
type Effect int

const (
	// OnFiles resources work everywhere, also beneath --root.
	OnFiles Effect = iota
	// OnSystem resources change the running system. A dry run can observe them.
	OnSystem
	// OverSocket resources cannot be observed without a socket, which a dry run never opens.
	OverSocket
)

// A Ref is a path, and what names it.
type Ref struct {
	Path string
	// By is the flag or the key that names it.
	By string
	// Field is where in the node config a user wrote it; empty if Keelson did.
	Field string
	// Output is set when the program makes the path itself, so only its folder must exist.
	Output bool
}

// A Mount is a host path that a pod sees at the same place.
type Mount struct {
	Path     string
	Writable bool
}

// A Change is how a host differs from a resource, and the way to end that.
type Change struct {
	// Summary says what will be done, such as "create". Apply may replace it with what was.
	Summary string
	// Diff is a unified diff. It never holds a secret.
	Diff string
	// Rewrites lists the files whose content will change.
	Rewrites []string
	// Harmless is set when a change to a disruptive program needs no turn.
	Harmless bool
	Apply    func(ctx context.Context) error
}

// Env is what a resource is given to work with.
type Env struct {
	*host.Host
	// DryRun is set when nothing is applied, so earlier resources may not be settled.
	DryRun bool
	// Inputs lists the files of the plan that a program reads.
	Inputs []string

	program  string
	restarts *restarts
}

// Outdated returns the inputs that were rewritten since the program last started.
func (e Env) Outdated() []string { return e.restarts.owed(e.program) }

// Restarted records that the program now runs on its current inputs.
func (e Env) Restarted() error { return e.restarts.settle(e.program) }
