//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"keelson/agent/etcd"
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
