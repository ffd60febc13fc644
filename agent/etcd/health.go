package etcd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"keelson/agent/crash"
	"keelson/agent/failure"
	"keelson/agent/host"
)

// Alarmed returns the failure if etcd has raised an alarm, after which it answers but takes no writes.
func (m *Master) Alarmed(ctx context.Context) error {
	return failure.EtcdUnhealthy.Wrap(m.call(ctx, m.Self.Address, askTimeout, func(ctx context.Context, client *clientv3.Client) error {
		// Listing the alarms would go through the log, and so write to it.
		status, err := client.Status(ctx, client.Endpoints()[0])
		if err != nil || len(status.Errors) == 0 {
			return err
		}
		said := strings.Join(strings.Fields(strings.Join(status.Errors, ", ")), " ")
		if strings.Contains(said, etcdserverpb.AlarmType_NOSPACE.String()) {
			return failure.EtcdFull.New("its database has %d MiB, and it says %s", status.DbSize>>20, said)
		}
		return failure.EtcdUnhealthy.New("it says %s", said)
	}))
}

// Absent returns the members that do not answer, and says if masters are no members. It asks only the masters, and never Azure.
func (m *Master) Absent(ctx context.Context, h *host.Host) ([]string, error) {
	s, err := m.lookHere(ctx, h)
	if err != nil || s.Own.Cluster == nil {
		return nil, err
	}
	members := s.Own.Cluster.Members
	silent := make(chan string, len(members))
	for _, member := range members {
		go func() {
			defer crash.Catch()
			var list []struct{}
			if _, err := m.get(ctx, URL(member.Address, PeerPort)+"/members", &list); err != nil {
				silent <- member.String() + ": " + err.Error()
			} else {
				silent <- ""
			}
		}()
	}
	var absent []string
	for range members {
		if why := <-silent; why != "" {
			absent = append(absent, why)
		}
	}
	if slices.Sort(absent); len(members) < m.Count {
		absent = append(absent, fmt.Sprintf("only %d of the %d masters are members: agent etcd members lists those", len(members), m.Count))
	}
	return absent, nil
}
