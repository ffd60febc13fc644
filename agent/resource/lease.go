package resource

import (
	"context"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"keelson/agent/kube"
	"keelson/agent/plan"
)

// leaseTime is how long the others wait for a leader that has fallen silent, by default.
const leaseTime = 15 * time.Second

// A Lease is what the masters' copies of a component elect their leader with.
type Lease struct {
	API *kube.Client
	// Name is the component's, and Node this master's.
	Name, Node string
}

func (l *Lease) path() string {
	return "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/" + l.Name
}

// read also returns the host of the leader, if there is one.
func (l *Lease) read(ctx context.Context) (lease coordinationv1.Lease, leader string, err error) {
	if _, err = l.API.Get(ctx, l.path(), &lease); lease.Spec.HolderIdentity != nil {
		leader, _, _ = strings.Cut(*lease.Spec.HolderIdentity, "_")
	}
	return lease, leader, err
}

// AnotherLeads reports whether another master has it.
func (l *Lease) AnotherLeads(ctx context.Context) (bool, error) {
	_, leader, err := l.read(ctx)
	return leader != "" && !strings.EqualFold(leader, l.Node), err
}

// Abandoned returns the release of a lease that this master has not renewed since a time, when
// its earlier copies had all ended. A controller manager does not release its own, and its
// successor would idle until that runs out.
func (l *Lease) Abandoned(ctx context.Context, ended time.Time) (*plan.Change, error) {
	if age := time.Since(ended); age > leaseTime || age < 0 { // the clock may have been set back
		return nil, nil
	}
	lease, leader, err := l.read(ctx)
	if renewed := lease.Spec.RenewTime; err != nil || !strings.EqualFold(leader, l.Node) || renewed == nil || !renewed.Time.Before(ended) {
		return nil, err
	}
	return &plan.Change{Summary: "release the lease of the " + l.Name + " that has ended", Apply: func(ctx context.Context) error {
		lease.Spec.HolderIdentity = new("")
		// The API server refuses this if anyone has taken or renewed it since. Any failure costs only the wait.
		_ = l.API.Update(ctx, l.path(), &lease)
		return nil
	}}, nil
}
