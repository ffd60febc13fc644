package membership

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/netip"
	"slices"

	"keelson/agent/failure"
)

// This file is a model of machines, etcd and Azure. It has none of etcd's own checks
// on a change of members, so every guarantee in the tests is the decision's.

type machine struct {
	Master
	up bool
	// side is its side of a partition; machines reach only their own side.
	side int
	// unseen is left out of every listing that this machine is given.
	unseen []*machine
	// On the OS disk:
	promise  []Master
	recorded bool
	// On the data disk:
	cluster *simulated
	id      uint64
	members []Member // as it last heard

	// The agent's run: a view that it is gathering, and an action not yet taken.
	agent    bool
	view     *View
	pending  *Action
	outcome  error
	restore  *Restore
	yielded  bool
	lookedAt int
}

func (m *machine) blindTo(o *machine) bool { return slices.Contains(m.unseen, o) }

type simulated struct {
	id       uint64
	members  []Member
	served   bool
	restored bool
	founders []Master
}

type world struct {
	*rand.Rand
	count    int
	machines []*machine
	clusters map[uint64]*simulated
	record   *simulated
	gone     []string
	made     int
	// disturbed counts the disturbances so far.
	disturbed int
	// honest is set once Azure's listing has stopped being short.
	honest bool
	// crowded is set once there have been machines enough for two listings with no master in common.
	crowded bool
	log     []string
	faults  []string
}

func newWorld(seed uint64, count int) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, uint64(count))), count: count, clusters: map[uint64]*simulated{}}
	for range count {
		w.create()
	}
	return w
}

func (w *world) say(format string, args ...any) { w.log = append(w.log, fmt.Sprintf(format, args...)) }

func (w *world) violate(format string, args ...any) {
	w.faults = append(w.faults, fmt.Sprintf(format, args...))
}

// freeAddress draws from few, so that addresses are reused.
func (w *world) freeAddress() netip.Addr {
	for {
		address := netip.AddrFrom4([4]byte{10, 0, 0, byte(4 + w.IntN(14))})
		if w.at(address) == nil {
			return address
		}
	}
}

func (w *world) create() *machine {
	w.made++
	m := &machine{Master: Master{fmt.Sprint("m", w.made), w.freeAddress()}}
	w.machines = append(w.machines, m)
	w.crowded = w.crowded || len(w.machines) >= 2*w.count
	return m
}

func (w *world) at(address netip.Addr) *machine {
	if i := slices.IndexFunc(w.machines, func(m *machine) bool { return m.Address == address }); i >= 0 {
		return w.machines[i]
	}
	return nil
}

// holder returns the machine that has a member's data.
func (w *world) holder(c *simulated, id uint64) *machine {
	if i := slices.IndexFunc(w.machines, func(m *machine) bool { return m.cluster == c && m.id == id }); i >= 0 {
		return w.machines[i]
	}
	return nil
}

// majority reports whether most of a cluster's voters have data and pass a test.
func (w *world) majority(c *simulated, counts func(*machine) bool) bool {
	voters, found := (&Cluster{Members: c.members}).Voters(), 0
	for _, voter := range voters {
		if m := w.holder(c, voter.ID); m != nil && counts(m) {
			found++
		}
	}
	return found >= Majority(len(voters))
}

func (w *world) viable(c *simulated) bool { return w.majority(c, func(*machine) bool { return true }) }

// inQuorum reports whether a machine is a member, in touch with a majority.
func (w *world) inQuorum(m *machine) bool {
	return m.up && m.cluster != nil && slices.ContainsFunc(m.cluster.members, func(e Member) bool { return e.ID == m.id }) &&
		w.majority(m.cluster, func(o *machine) bool { return o.up && o.side == m.side })
}

// replicate lets one member publish itself and catch up.
func (w *world) replicate(m *machine) {
	if w.inQuorum(m) {
		m.cluster.members[slices.IndexFunc(m.cluster.members, func(e Member) bool { return e.ID == m.id })].Started = true
		m.members = slices.Clone(m.cluster.members)
	}
}

func (w *world) hear(from *machine, address netip.Addr) Peer {
	peer, m := Peer{Address: address, Silence: "no reply"}, w.at(address)
	if m == nil || !m.up || m.side != from.side {
		return peer
	}
	peer.Answer = &Answer{Name: m.Name, Blank: m.cluster == nil, Promise: m.promise, Recorded: m.recorded, Restoring: m.agent && m.restore != nil && !m.yielded}
	if m.cluster != nil {
		w.replicate(m)
		peer.Cluster = &Cluster{ID: m.cluster.id, Members: slices.Clone(m.members)}
		if w.inQuorum(m) && slices.ContainsFunc(peer.Cluster.Voters(), func(e Member) bool { return e.ID == m.id }) {
			peer.Cluster.Quorum, peer.Cluster.Self = true, m.id
		}
	}
	return peer
}

// step has an agent do one small thing, so that others act between any two of them.
func (w *world) step(m *machine) {
	switch {
	case !m.up || !m.agent:
	case m.pending != nil:
		action, view := *m.pending, m.view
		m.pending, m.view = nil, nil
		w.act(m, action, view)
	case m.view == nil:
		m.yielded, m.lookedAt = false, w.disturbed
		m.view = &View{Self: m.Master, Count: w.count, Own: w.hear(m, m.Address)}
		for _, o := range w.machines {
			if w.honest || !m.blindTo(o) && w.IntN(8) > 0 {
				m.view.Listed = append(m.view.Listed, o.Address)
			}
		}
	default:
		w.gather(m, m.view)
	}
}

func (w *world) gather(m *machine, v *View) {
	addresses := slices.Clone(v.Listed)
	for _, c := range v.Clusters() {
		for _, e := range c.Members {
			addresses = append(addresses, e.Address)
		}
	}
	for _, address := range addresses {
		if !slices.ContainsFunc(v.everyone(), func(p Peer) bool { return p.Address == address }) {
			v.Peers = append(v.Peers, w.hear(m, address))
			return
		}
	}
	v.Gone, v.Record = slices.Clone(w.gone), RecordAbsent
	if w.record != nil {
		v.Record = RecordPresent
	}
	if m.restore == nil {
		m.pending = new(Decide(*v))
		return
	}
	request := *m.restore
	request.Restored = len(v.Serving()) > 0 && w.clusters[v.Serving()[0].Cluster.ID].restored
	m.pending = new(DecideRestore(*v, request))
}

func hash(value any) uint64 {
	h := fnv.New64a()
	fmt.Fprint(h, value)
	return h.Sum64()
}

func (w *world) act(m *machine, a Action, v *View) {
	if a.Verb != Hold {
		w.say("%s: %s", m.Master, a)
	}
	switch a.Verb {
	case Hold:
		m.outcome, m.agent = a.Err, isTransient(a.Err)
	case Yield:
		m.yielded = true
	case Done:
		if m.restore != nil {
			m.restore = nil
			return
		}
		m.agent, m.promise = false, nil
		// Writing the founding record is one step, which only one cluster can take.
		w.record = cmp.Or(w.record, m.cluster)
		if w.record != m.cluster && !m.cluster.restored {
			m.outcome = failure.EtcdSplit.New("another cluster has the record")
			return
		}
		m.outcome, m.recorded, m.cluster.served = nil, true, true
	case Promise:
		m.promise = a.List
	case Found:
		w.found(m, a.List)
	case SetAside:
		if slices.ContainsFunc(m.cluster.members, func(e Member) bool { return e.ID == m.id }) && w.viable(m.cluster) && m.cluster.served {
			w.violate("%s set aside the data of a member of a living cluster", m.Name)
		}
		m.cluster = nil
	case Seed:
		c := &simulated{id: w.Uint64(), served: true, restored: true, members: []Member{{ID: w.Uint64(), Master: m.Master, Started: true}}}
		w.clusters[c.id], m.cluster, m.id, m.members, m.restore = c, c, c.members[0].ID, slices.Clone(c.members), nil
	default:
		if through := w.at(v.Serving()[0].Address); through != nil && through.side == m.side && w.inQuorum(through) {
			w.change(m, through.cluster, a)
		}
	}
}

// found gives the same list the same ids, as etcd does.
func (w *world) found(m *machine, list []Master) {
	id := hash(list)
	c := w.clusters[id]
	fresh := &simulated{id: id, founders: list}
	for _, founder := range list {
		fresh.members = append(fresh.members, Member{ID: hash(fmt.Sprint(founder, id)), Master: founder})
	}
	if c == nil || !slices.ContainsFunc(w.machines, func(o *machine) bool { return o.cluster == c }) {
		c, w.clusters[id] = fresh, fresh
	}
	m.cluster, m.id, m.members = c, hash(fmt.Sprint(m.Master, id)), slices.Clone(fresh.members)
}

func (w *world) change(m *machine, c *simulated, a Action) {
	i := slices.IndexFunc(c.members, func(e Member) bool { return e.ID == a.Member.ID })
	own := slices.IndexFunc(c.members, func(e Member) bool { return e.Address == m.Address })
	switch {
	case a.Verb == Start && own >= 0 && slices.Equal(a.List, (&Cluster{Members: c.members}).masters()):
		if c.members[own].Started {
			w.violate("%s started blank under an id that has voted", m.Name)
		}
		m.cluster, m.id, m.members = c, c.members[own].ID, slices.Clone(c.members)
	// etcd keeps to one learner in its log, so no decision could race that.
	case a.Verb == AddLearner && own < 0 && len((&Cluster{Members: c.members}).Voters()) == len(c.members):
		c.members = append(c.members, Member{ID: w.Uint64(), Master: m.Master, Learner: true})
	case a.Verb == Promote && i >= 0 && c.members[i].Started:
		c.members[i].Learner = false
	case a.Verb == Move && i >= 0 && own < 0:
		c.members[i].Address = m.Address
	case a.Verb == Remove && i >= 0:
		if w.holder(c, a.Member.ID) != nil && m.restore == nil {
			w.violate("%s removed %s, which has its data", m.Name, a.Member)
		}
		c.members = slices.Delete(c.members, i, i+1)
	default:
		return
	}
	// No decision can foresee what befalls a machine between the look and the act.
	if m.restore == nil && m.lookedAt == w.disturbed && !w.majority(c, func(o *machine) bool { return o.up && o.side == m.side }) {
		w.violate("%s cost the quorum: %s", m.Name, a)
	}
	if voters := (&Cluster{Members: c.members}).Voters(); len(voters) > w.count {
		w.violate("%d voters", len(voters))
	}
}
