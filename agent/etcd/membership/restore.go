package membership

import (
	"net/netip"
	"slices"

	"keelson/agent/failure"
)

// A Restore is a request to replace the cluster's data with a snapshot's.
type Restore struct {
	// Restored says that the cluster with a quorum was made by this same request.
	Restored bool
	// Force is the operator's word that the masters which cannot be asked will stay down,
	// and that restoring the same snapshot again is meant.
	Force bool
}

// DecideRestore returns the next step towards making this master the seed of a
// restored cluster, without leaving the old one able to serve beside it. Done says
// that another master is the seed, and that this one need only join.
//
// The view must have been gathered while this master's own answer said Restoring.
func DecideRestore(v View, r Restore) Action {
	c, split := v.live()
	// Two restores would make two clusters. Each announces itself before it looks,
	// so one of them sees the other.
	if v.OtherRestores() {
		action := await(failure.EtcdRestoreRefused, "another master is restoring too")
		if slices.ContainsFunc(v.Peers, func(p Peer) bool { return p.restores() && goesFirst(c, p.Address, v.Self.Address) }) {
			action.Verb = Yield
		}
		return action
	}

	switch {
	case split != nil:
		return *split
	case c != nil && v.Own.Cluster == c && r.Restored && !r.Force:
		return fail(failure.EtcdRestoredAlready, "this master is a member of the restored cluster")
	case c != nil && v.Own.Cluster == c:
		return v.fence(c)
	case c != nil && r.Restored:
		return Action{Verb: Done}
	case c != nil:
		return fail(failure.EtcdRestoreRefused, "the cluster serves without this master: run agent provision to join it, or restore on one that serves%s", v.Roll())
	case !r.Force && v.mayServeAgain():
		return fail(failure.EtcdRestoreRefused, "the old cluster could come back beside the restored one%s", v.Roll())
	}
	return Action{Verb: Seed}
}

// MayBeElecting reports whether an election could explain a view: no master has a quorum, or this
// one is a voter beside one that has. Masters are asked one after another, and an election may end in between.
func (v View) MayBeElecting() bool {
	c, _ := v.live()
	if c == nil {
		return len(v.Serving()) == 0
	}
	return v.Own.Cluster != c && !v.Own.blank() && slices.ContainsFunc(c.Voters(), func(m Member) bool { return m.Address == v.Self.Address })
}

// goesFirst orders two masters that restore at once. A member of the serving cluster comes
// before one that it has already fenced out, which could only refuse.
func goesFirst(serving *Cluster, a, b netip.Addr) bool {
	inside := func(address netip.Addr) bool {
		return serving != nil && slices.ContainsFunc(serving.Members, func(m Member) bool { return m.Address == address })
	}
	if inside(a) != inside(b) {
		return inside(a)
	}
	return a.Less(b)
}

// fence shrinks a serving cluster to this master, so that it ends when this master's
// etcd stops. Members that do not answer go first, which keeps the quorum.
func (v View) fence(c *Cluster) Action {
	if m, ok := c.find(func(m Member) bool { return m.ID != c.Self && !v.Answers(m) }); ok {
		return Action{Verb: Remove, Member: m}
	} else if m, ok := c.find(func(m Member) bool { return m.ID != c.Self }); ok {
		return Action{Verb: Remove, Member: m}
	}
	return Action{Verb: Seed}
}

// mayServeAgain reports whether the other masters might yet form a quorum.
func (v View) mayServeAgain() bool {
	voters, holders := v.Count, 0
	goneFrom := func(p Peer) bool {
		return !slices.Contains(v.Listed, p.Address) && slices.ContainsFunc(v.Clusters(), func(c *Cluster) bool {
			_, ok := c.find(func(m Member) bool { return m.Address == p.Address && v.gone(m.Name) })
			return ok
		})
	}
	for _, c := range v.Clusters() {
		voters = min(voters, len(c.Voters()))
	}
	for _, p := range v.Peers {
		if p.silent() && !goneFrom(p) {
			return true
		} else if !p.silent() && !p.blank() {
			holders++
		}
	}
	return holders >= Majority(voters) || len(v.Peers)+1 < v.Count
}
