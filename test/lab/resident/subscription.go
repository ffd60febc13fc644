//go:build linux

package resident

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"keelson/test/armexpand"
	"keelson/test/lab/azure"
	"keelson/test/lab/deployment"
	"keelson/test/lab/layout"
	"keelson/test/lab/manager"
	"keelson/test/lab/web"
)

// The resident's methods for what Resource Manager holds.
const (
	Prepare Method[Preparation, None] = "Prepare"
	// Deploy answers with the reason why Microsoft's engine cannot be had, if that is why it did nothing.
	Deploy      Method[Template, string]          = "Deploy"
	Adjust      Method[[]layout.Adjustment, None] = "Adjust"
	UseSubnets  Method[deployment.Subnet, None]   = "UseSubnets"
	Place       Method[Placement, None]           = "Place"
	AddInstance Method[Placement, string]         = "AddInstance"
	// DeleteMachine takes a host's name, and deletes its disks too.
	DeleteMachine Method[string, None]             = "DeleteMachine"
	Readdress     Method[Move, None]               = "Readdress"
	GetNetwork    Method[None, layout.Network]     = "Network"
	Ask           Method[Question, azure.Response] = "Ask"
	Plant         Method[Planting, None]           = "Plant"
	Expose        Method[None, None]               = "Expose"
	CheckExposed  Method[None, None]               = "CheckExposed"
	GetRecord     Method[None, manager.Record]     = "Record"
	Disconnect    Method[None, None]               = "Disconnect"
)

// A Preparation says which cloud the lab plays.
type Preparation struct {
	layout.Premises
	// Guess says that it counts only while nothing has been made, and nobody has said otherwise.
	// Without a Location it does not replace an earlier guess either.
	Guess bool
}

// A Template is the body of a request for a deployment into the lab's group.
type Template struct {
	Location string
	Body     []byte
}

// A Placement is a choice of instances for the scale set of a role.
type Placement struct {
	Role      string
	Instances []deployment.Instance
}

// A Move is a new address for a host.
type Move struct {
	Name string
	To   netip.Addr
}

// A Question is a request to Resource Manager.
type Question struct {
	Method, URL string
	Body        []byte
}

// A Planting is an argument of manager.Manager.Plant.
type Planting struct{ RoleOrName, Script string }

func (s *server) Prepare(p Preparation, _ *None) error {
	taken := false
	err := s.manager.Alter(func(sub *deployment.Subscription) error {
		if p.Guess && (s.prepared || p.Location == "" || len(sub.Resources()) > 0) {
			return sub.Adjust() // changes nothing, but an empty lab then has the public cloud's services
		}
		s.prepared, taken = !p.Guess, true
		return sub.Prepare(p.Premises)
	})
	if err != nil || !taken {
		return err
	}
	for _, address := range p.Proxies {
		if err := s.ServeProxy(web.Proxy{URL: address, Optional: true}, nil); err != nil {
			s.say("the model's proxy is not served: %v", err)
		}
	}
	// A model is about to be deployed. If the engine is missing, that will say so.
	_ = s.engine.Warm()
	return nil
}

func (s *server) Deploy(t Template, noEngine *string) error {
	err := s.manager.Deploy(layout.ResourceGroup, t.Location, t.Body)
	if errors.Is(err, armexpand.ErrUnavailable) {
		*noEngine, err = err.Error(), nil
	}
	return err
}

func (s *server) Adjust(adjustments []layout.Adjustment, _ *None) error {
	return s.manager.Alter(func(sub *deployment.Subscription) error { return sub.Adjust(adjustments...) })
}

func (s *server) UseSubnets(each deployment.Subnet, _ *None) error {
	return s.manager.Alter(func(sub *deployment.Subscription) error { return sub.UseSubnets(each) })
}

func (s *server) Place(p Placement, _ *None) error {
	return s.manager.Alter(func(sub *deployment.Subscription) error {
		sub.Place(p.Role, p.Instances...)
		return nil
	})
}

func (s *server) AddInstance(p Placement, name *string) error {
	return s.manager.Alter(func(sub *deployment.Subscription) error {
		added, err := sub.Add(p.Role, p.Instances[0])
		for _, m := range sub.Layout().Machines {
			if m.VM.ResourceID == added {
				*name = m.Name
			}
		}
		return err
	})
}

func (s *server) alter(name string, change func(*deployment.Subscription, layout.Machine) error) error {
	return s.manager.Alter(func(sub *deployment.Subscription) error {
		machines := sub.Layout().Machines
		if i := slices.IndexFunc(machines, func(m layout.Machine) bool { return m.Name == name }); i >= 0 {
			return change(sub, machines[i])
		}
		return fmt.Errorf("no template has made a machine %s", name)
	})
}

func (s *server) DeleteMachine(name string, _ *None) error {
	return s.alter(name, func(sub *deployment.Subscription, m layout.Machine) error {
		vm, _ := sub.Find(m.VM.ResourceID)
		return sub.Delete(append(deployment.Disks(vm), m.VM.ResourceID)...)
	})
}

func (s *server) Readdress(move Move, _ *None) error {
	return s.alter(move.Name, func(sub *deployment.Subscription, m layout.Machine) error { return sub.Move(m, move.To) })
}

func (s *server) Network(_ None, network *layout.Network) error {
	*network = s.manager.Layout().Network
	return nil
}

func (s *server) Ask(q Question, response *azure.Response) (err error) {
	*response, err = s.azure.Ask(q.Method, q.URL, q.Body)
	return err
}

func (s *server) Plant(p Planting, _ *None) error {
	s.manager.Plant(p.RoleOrName, p.Script)
	return nil
}

func (s *server) Expose(None, *None) error       { return s.manager.Expose() }
func (s *server) CheckExposed(None, *None) error { return s.manager.CheckExposed() }

func (s *server) Record(_ None, record *manager.Record) error {
	*record = s.manager.Record()
	return nil
}

func (s *server) Disconnect(None, *None) error {
	if err := s.network.Disconnect(); err != nil {
		return err
	}
	return s.Adjust([]layout.Adjustment{{Bare: []string{"*"}}}, nil)
}
