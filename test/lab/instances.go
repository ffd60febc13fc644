//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"keelson/test/lab/deployment"
	"keelson/test/lab/layout"
	"keelson/test/lab/resident"
)

// An Instance is a choice of id and address for a machine of a scale set.
type Instance = deployment.Instance

// NewID asks for an id that a scale set has never used.
const NewID = deployment.NewID

var errNotDeployed = errors.New("this needs a cluster that this process has deployed from its template")

// Place chooses the next instances that Deploy gives the scale set of a role.
// Without it they have the ids 0, 7, 46, 83 and so on, at scattered addresses.
func (l *Lab) Place(role string, instances ...Instance) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.group.Place(role, instances...)
}

// AddInstance boots one more machine in the scale set of a role. It has the
// set's extension, which has not run.
func (l *Lab) AddInstance(ctx context.Context, role string, instance Instance) (*Host, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.deployed == nil {
		return nil, errNotDeployed
	}
	before := l.deployed.Machines
	plan, err := l.group.Add(role, instance)
	if err != nil {
		return nil, err
	}
	if err := l.converge(ctx, plan); err != nil {
		return nil, err
	}
	for _, m := range plan.Machines {
		if _, old := named(before, m.Name); !old {
			return l.Host(ctx, m.Name)
		}
	}
	return nil, fmt.Errorf("the lab cannot boot the machines of %s", role)
}

// DeleteInstance deletes a machine of the template's, with all its disks. The
// cloud controller then deletes its Node, unless the name is back by then.
func (l *Lab) DeleteInstance(ctx context.Context, h *Host) error {
	return l.alter(ctx, h, l.group.Delete)
}

// Readdress reboots a machine of the template's at another address, or with
// none at any new one. It keeps its disks, and h is brought up to date.
func (l *Lab) Readdress(ctx context.Context, h *Host, to netip.Addr) error {
	if err := l.alter(ctx, h, func(m layout.Machine) (*layout.Layout, error) { return l.group.Move(m, to) }); err != nil {
		return err
	}
	moved, err := l.Host(ctx, h.Name)
	if err == nil {
		h.Address, h.Outbound = moved.Address, moved.Outbound
	}
	return err
}

func (l *Lab) alter(ctx context.Context, h *Host, change func(layout.Machine) (*layout.Layout, error)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.deployed == nil {
		return errNotDeployed
	}
	m, ok := named(l.deployed.Machines, h.Name)
	if !ok {
		return fmt.Errorf("the deployment has no machine %s", h.Name)
	}
	plan, err := change(m)
	if err != nil {
		return err
	}
	return l.converge(ctx, plan)
}

// Cut drops every packet between a host and others, in both directions and
// also through an internal load balancer. It outlasts reboots.
func (l *Lab) Cut(ctx context.Context, h *Host, others ...*Host) error {
	names := []string{h.Name}
	for _, other := range others {
		names = append(names, other.Name)
	}
	_, err := resident.CutHost.Call(ctx, l.client, names)
	return err
}

// Heal ends every cut that a host is on either side of.
func (l *Lab) Heal(ctx context.Context, h *Host) error {
	_, err := resident.HealHost.Call(ctx, l.client, h.Name)
	return err
}
