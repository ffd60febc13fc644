package nodes

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keelson/agent/wait"
)

// RenewalTime is time enough for a working API server to renew its lease, which it does every ten seconds.
const RenewalTime = 35 * time.Second

// Silent waits until each of some masters has shown that it serves, or patience
// has run out, and returns those that have not.
//
// An API server renews its lease through its own master's etcd member and no
// other, so a renewal proves that both work and that the member is in a quorum.
// A Node's or a pod's status proves neither, and outlives its machine by minutes.
func (c *Client) Silent(ctx context.Context, masters []string, patience time.Duration) ([]string, error) {
	before, err := c.renewals(ctx)
	if err != nil {
		return nil, err
	}
	silent := slices.Clone(masters)
	within, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err = pace.Until(within, func() error {
		now, err := c.renewals(within)
		if err != nil {
			return err
		}
		if silent = slices.DeleteFunc(silent, func(name string) bool { return !now[name].IsZero() && !now[name].Equal(before[name]) }); len(silent) > 0 {
			return wait.Transient(errors.New("no word yet from the API server of " + Few(silent)))
		}
		return nil
	})
	if wait.Ended(within) && !wait.Ended(ctx) {
		err = nil
	}
	return silent, err
}

// Lapsed is Silent for only those masters that seem to have missed a renewal, so it does not wait on
// a sound cluster. It cannot tell of one that has stopped in the last seconds.
func (c *Client) Lapsed(ctx context.Context, masters []string) ([]string, error) {
	const oneRenewal = 12 * time.Second
	renewed, err := c.renewals(ctx)
	if err != nil {
		return nil, err
	}
	// Each time is by its own master's clock, so this is only a suspicion. A feature gate can switch the leases off.
	var late []string
	for _, name := range masters {
		own, has := renewed[name]
		if has && slices.ContainsFunc(slices.Collect(maps.Values(renewed)), own.Add(oneRenewal).Before) {
			late = append(late, name)
		}
	}
	if len(late) == 0 {
		return nil, nil
	}
	return c.Silent(ctx, late, oneRenewal)
}

// renewals returns when each API server last renewed its lease, by the name of its Node.
func (c *Client) renewals(ctx context.Context) (map[string]time.Time, error) {
	times := map[string]time.Time{}
	return times, c.Call(ctx, "list the API servers' leases", func(ctx context.Context) error {
		leases, err := c.API.leases(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "apiserver.kubernetes.io/identity=kube-apiserver"})
		if err != nil {
			return err
		}
		for _, lease := range leases.Items {
			if at := lease.Spec.RenewTime; at != nil {
				times[Name(lease.Labels[corev1.LabelHostname])] = at.Time
			}
		}
		return nil
	})
}
