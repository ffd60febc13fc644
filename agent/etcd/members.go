package etcd

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"keelson/agent/failure"
	"keelson/agent/host"
)

// A Roster is the cluster as this master sees it.
type Roster struct {
	ClusterID string         `json:"clusterID,omitempty"`
	Quorum    bool           `json:"quorum"`
	Members   []MemberStatus `json:"members"`
	// Turn is the master that is restarting etcd or its API server, or failed to.
	Turn string `json:"turn,omitempty"`
}

// A MemberStatus is one line of a Roster.
type MemberStatus struct {
	ID      string     `json:"id"`
	Name    string     `json:"name"`
	Address netip.Addr `json:"address"`
	Learner bool       `json:"learner"`
	Leader  bool       `json:"leader"`
	// Healthy says that it answers, as part of a quorum.
	Healthy bool   `json:"healthy"`
	Gone    bool   `json:"gone,omitempty"`
	Version string `json:"version,omitempty"`
	Size    int64  `json:"size,omitempty"`
}

// Members asks every master. Without a quorum it returns what it has, and that failure.
func (m *Master) Members(ctx context.Context, h *host.Host) (Roster, error) {
	roster := Roster{Members: []MemberStatus{}}
	s, err := m.look(ctx, h)
	if err != nil {
		return roster, err
	}
	clusters := s.Clusters()
	if roster.Quorum = len(s.Serving()) > 0; roster.Quorum {
		clusters[0] = s.Serving()[0].Cluster
	} else {
		err = failure.EtcdQuorumLost.New("no master's etcd has one%s", s.Roll())
	}
	if len(clusters) == 0 {
		return roster, err
	}
	roster.ClusterID = fmt.Sprintf("%x", clusters[0].ID)
	for _, member := range clusters[0].Members {
		status := MemberStatus{
			ID: fmt.Sprintf("%x", member.ID), Name: member.Name, Address: member.Address, Learner: member.Learner,
			Healthy: s.Answers(member), Gone: slices.Contains(s.Gone, member.Name),
		}
		if status.Healthy {
			status.Healthy = m.call(ctx, member.Address, askTimeout, func(ctx context.Context, client *clientv3.Client) error {
				return roster.detail(ctx, client, &status)
			}) == nil
		}
		roster.Members = append(roster.Members, status)
	}
	slices.SortFunc(roster.Members, func(a, b MemberStatus) int { return strings.Compare(a.Name, b.Name) })
	return roster, err
}

func (r *Roster) detail(ctx context.Context, client *clientv3.Client, status *MemberStatus) error {
	reply, err := client.Status(ctx, client.Endpoints()[0])
	if err != nil {
		return err
	}
	status.Leader, status.Version, status.Size = reply.Leader == reply.Header.MemberId, reply.Version, reply.DbSize
	text, err := value(ctx, client, turnKey)
	var turn holder
	if json.Unmarshal([]byte(text), &turn) == nil {
		r.Turn = turn.Master
	}
	return err
}
