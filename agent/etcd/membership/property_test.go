package membership

import (
	"os"
	"slices"
	"strings"
	"testing"

	"keelson/agent/failure"
	"keelson/agent/wait"
)

var isTransient = wait.IsTransient

func (m *machine) kill() { m.agent, m.view, m.pending, m.restore = false, nil, nil, nil }

// disturb does one of the things that Azure, networks and people do.
func (w *world) disturb(restores bool) {
	w.disturbed++
	m := w.machines[w.IntN(len(w.machines))]
	switch roll := w.IntN(100); {
	case roll < 45:
		m.up, m.agent = true, true
	case roll < 55:
		w.say("%s: the agent is killed", m.Name)
		m.kill()
	case roll < 62:
		w.say("%s: power cut", m.Name)
		m.kill()
		m.up = false
	case roll < 70:
		m.side = w.IntN(2)
		w.say("%s: on side %d", m.Name, m.side)
	case roll < 82:
		w.say("the network heals")
		for _, o := range w.machines {
			o.side = 0
		}
	case roll < 86:
		w.say("%s: reimaged, with its data disk", m.Name)
		*m = machine{Master: m.Master, side: m.side}
	case roll < 88:
		w.say("%s: reimaged", m.Name)
		*m = machine{Master: m.Master, side: m.side, cluster: m.cluster, id: m.id, members: m.members}
	case roll < 91:
		w.delete(m)
		if len(w.machines) < w.count {
			w.say("%s is created", w.create().Master)
		}
	case roll < 93:
		m.kill()
		m.Address = w.freeAddress()
		w.say("%s: has moved", m.Master)
	case roll < 95 && len(w.machines) <= w.count:
		w.say("%s is created, one too many", w.create().Master)
	case roll < 96 && w.count < 5 && w.record != nil:
		w.count += 2
		w.say("the cluster grows to %d", w.count)
		for len(w.machines) < w.count {
			w.create()
		}
	case roll >= 96 && restores && m.up && !m.agent && w.record != nil && w.honest:
		w.say("%s: restore", m.Name)
		m.agent, m.restore = true, &Restore{}
	}
}

// crowd starts twice the masters that there should be, each with its own idea of which they are.
func (w *world) crowd() {
	for range w.count {
		w.create()
	}
	for _, m := range w.machines {
		m.up, m.agent = true, true
		others := slices.DeleteFunc(slices.Clone(w.machines), func(o *machine) bool { return o == m })
		w.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
		m.unseen = others[:w.count]
	}
}

func (w *world) delete(m *machine) {
	w.say("%s: deleted", m.Name)
	w.machines = slices.DeleteFunc(w.machines, func(o *machine) bool { return o == m })
	w.gone = append(w.gone, m.Name)
}

func (w *world) living() (living []*simulated) {
	for _, c := range w.clusters {
		if w.viable(c) {
			living = append(living, c)
		}
	}
	return living
}

func (w *world) tick() {
	w.step(w.machines[w.IntN(len(w.machines))])
	w.replicate(w.machines[w.IntN(len(w.machines))])
	// Masters that never hear of each other cannot be kept from founding, only from serving.
	living := w.living()
	for i, a := range living {
		for _, b := range living[:i] {
			met := slices.ContainsFunc(a.founders, func(x Master) bool {
				return slices.ContainsFunc(b.founders, func(y Master) bool { return x.Name == y.Name })
			})
			if a.served && b.served || met || !w.crowded {
				w.violate("two clusters can reach a quorum")
			}
		}
	}
	founded := 0
	for _, c := range w.clusters {
		if c.served && !c.restored {
			founded++
		}
	}
	if founded > 1 {
		w.violate("a second cluster was founded, and served")
	}
}

// settle ends every disturbance, and runs each agent until it has nothing to do.
func (w *world) settle() {
	w.say("calm")
	w.honest = true
	w.disturbed++
	for len(w.machines) > w.count {
		w.delete(w.machines[len(w.machines)-1])
	}
	for range 4 {
		for _, m := range w.machines {
			m.kill()
			m.up, m.agent, m.side = true, true, 0
		}
		for i := 0; i < 3000 && slices.ContainsFunc(w.machines, func(m *machine) bool { return m.agent }); i++ {
			w.tick()
		}
	}
}

// swapped reports whether members wait for each other's addresses, which takes a person to undo.
func (w *world) swapped(c *simulated) bool {
	return slices.ContainsFunc(w.machines, func(m *machine) bool {
		return m.cluster == c && m.outcome != nil && strings.Contains(m.outcome.Error(), "still has this master's address")
	})
}

func TestNeverTwoClustersAndNeverAChangeThatCostsTheQuorum(t *testing.T) {
	seeds := uint64(1500)
	if os.Getenv("KEELSON_SOAK") != "" {
		seeds = 30_000
	}
	endings := map[string]int{}
	for seed := range seeds {
		w := newWorld(seed, []int{1, 3, 3, 5}[seed%4])
		restores := seed%5 == 0
		w.honest = restores
		if seed%5 == 1 {
			w.crowd()
		}
		rarity := []int{4, 15, 60}[seed%3]
		for i := w.IntN(1500); i > 0 && w.faults == nil; i-- {
			if w.IntN(rarity) == 0 {
				w.disturb(restores)
			}
			w.tick()
		}
		if w.faults == nil {
			w.settle()
		}
		endings[w.ending()]++
		if w.faults != nil {
			t.Fatalf("seed %d: %s\n%s", seed, w.faults[0], strings.Join(w.log[max(0, len(w.log)-45):], "\n"))
		}
	}
	t.Log(endings)
	if endings["whole"] < int(seeds)/2 || endings["lost"] == 0 {
		t.Errorf("the runs ended %v, which does not try both ways", endings)
	}
}

// ending checks that a cluster which can heal has, and that one which cannot says so.
func (w *world) ending() string {
	living := w.living()
	switch {
	case w.crowded && len(w.clusters) > 1:
		return "split"
	case len(living) == 1 && w.swapped(living[0]):
		return "swapped"
	case len(living) == 1:
		for _, m := range w.machines {
			if m.outcome != nil || m.cluster != living[0] || len(living[0].members) != w.count {
				w.violate("%s did not heal: %v", m.Name, m.outcome)
			}
		}
		return "whole"
	}
	for _, m := range w.machines {
		if m.outcome == nil || failure.Of(m.outcome).Kind != failure.EtcdQuorumLost {
			w.violate("%s ended with %v, and no cluster lives", m.Name, m.outcome)
		}
	}
	if w.record == nil {
		return "lost before it served"
	}
	return "lost"
}
