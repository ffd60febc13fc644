//go:build linux

package network

import (
	"fmt"
	"maps"
)

// Cut drops every packet between one machine and some others, until Heal.
func (n *Network) Cut(machine string, others []string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, name := range append([]string{machine}, others...) {
		if n.ports[name] == nil {
			return fmt.Errorf("the lab has no host %s", name)
		}
	}
	for _, other := range others {
		if other != machine {
			n.cuts[[2]string{machine, other}] = true
		}
	}
	return n.writeRules()
}

// Heal ends every cut that a machine is on either side of.
func (n *Network) Heal(machine string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.heal(machine)
	return n.writeRules()
}

func (n *Network) heal(machine string) {
	maps.DeleteFunc(n.cuts, func(pair [2]string, _ bool) bool { return pair[0] == machine || pair[1] == machine })
}
