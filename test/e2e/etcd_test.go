//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"keelson/agent/etcd"
	"keelson/certs"
	"keelson/manifests"
	"keelson/test/lab"
)

func (n node) isBlank() bool { return n.sh("ls "+etcd.LogFolder+" 2>/dev/null || true") == "" }

// wantWhole checks that the masters, and no others, are the healthy voters of one cluster.
func wantWhole(t *testing.T, l *lab.Lab) (clusterID string) {
	t.Helper()
	all := masters(t, l)
	want := map[string]netip.Addr{}
	for _, n := range all {
		want[n.Name] = n.Address
	}
	for _, n := range all {
		eventually(t, func() error {
			var roster etcd.Roster
			out := n.agent("etcd", "members", "--output=json").Stdout
			must(t, json.Unmarshal([]byte(out), &roster))
			wrong := func(m etcd.MemberStatus) bool { return !m.Healthy || m.Learner || want[m.Name] != m.Address }
			if len(roster.Members) != len(all) || slices.ContainsFunc(roster.Members, wrong) || roster.Turn != "" || clusterID != "" && clusterID != roster.ClusterID {
				return fmt.Errorf("%s says %s; want %v in %q", n.Name, out, want, clusterID)
			}
			clusterID = roster.ClusterID
			return nil
		})
	}
	return clusterID
}

// etcdctl returns what it prints for a master's own member. The arguments are shell.
func (n node) etcdctl(args string) string {
	n.t.Helper()
	return n.sh(fmt.Sprintf("etcdctl --cacert %s --cert %s --key %s --endpoints https://127.0.0.1:2379 %s",
		manifests.EtcdCAFile, manifests.CertFile(certs.EtcdClient), manifests.KeyFile(certs.EtcdClient), args))
}

func (n node) roster() (roster etcd.Roster) {
	n.t.Helper()
	must(n.t, json.Unmarshal([]byte(n.sh("agent etcd members --output=json")), &roster))
	return roster
}
