package deployment

import (
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"keelson/agent/config"
	"keelson/test/armexpand"
	"keelson/test/lab/layout"
	"keelson/test/lab/web"
)

// A Subscription is the lab's resources, and what Azure has chosen or been told
// since they were sent. The zero Subscription is empty. A change that fails
// leaves it as it was.
type Subscription struct {
	premises    layout.Premises
	adjustments []layout.Adjustment
	// own describes the subnets of the user's VNET.
	own Subnet
	// stampAuthority is made for the first stamp.
	stampAuthority web.Authority
	logins         []login
	// master is the masters' latest config, which knows what no resource says.
	master *config.Node

	// resources are oldest first, and hold no placeholder.
	resources []armexpand.Resource
	sets      map[id]set
	// planned are the next instances to be made, by role.
	planned map[string][]Instance
	// deaths counts the machines and disks that have had each id.
	deaths map[id]int
	// addresses are the dynamic ones, by holder. A zero one asks for a new one.
	addresses map[id]netip.Addr
	draws     int

	// scripts are those that have been read, by their text in base64. All copies share them.
	scripts map[string]script
	built   layout.Layout
}

// A Refusal is an error that Azure has a status and a code for.
type Refusal struct {
	Status        int
	Code, Message string
}

func (r *Refusal) Error() string { return r.Code + ": " + r.Message }

// Refuse returns a Refusal.
func Refuse(status int, code, format string, args ...any) error {
	return &Refusal{status, code, fmt.Sprintf(format, args...)}
}

// NotFound is the refusal for a resource that does not exist.
func NotFound(resourceID string) error {
	_, name, _ := strings.Cut(resourceID, "/providers/")
	return Refuse(http.StatusNotFound, "ResourceNotFound", "The Resource '%s' was not found.", name)
}

// change edits a copy. The slices in a subscription are therefore replaced, never written to.
func (s *Subscription) change(edit func(*Subscription) error) error {
	if s.scripts == nil {
		s.scripts = map[string]script{}
	}
	next := *s
	next.sets, next.planned, next.deaths, next.addresses = clone(s.sets), clone(s.planned), clone(s.deaths), clone(s.addresses)
	next.resources, next.logins = slices.Clone(s.resources), slices.Clone(s.logins)
	if err := edit(&next); err != nil {
		return err
	}
	if err := next.translate(); err != nil {
		return err
	}
	*s = next
	return nil
}

func clone[K comparable, V any](m map[K]V) map[K]V { return maps.Collect(maps.All(m)) }

// Layout returns what the resources make. The caller must not change it.
func (s *Subscription) Layout() layout.Layout { return s.built }

// Resources returns the resources and their groups, oldest first, with their secrets.
func (s *Subscription) Resources() []armexpand.Resource { return s.resources }

// Find returns a resource or a group.
func (s *Subscription) Find(resourceID string) (armexpand.Resource, bool) {
	if i := s.index(resourceID); i >= 0 {
		return s.resources[i], true
	}
	return armexpand.Resource{}, false
}

func (s *Subscription) index(resourceID string) int {
	return slices.IndexFunc(s.resources, func(r armexpand.Resource) bool { return strings.EqualFold(r.ID, resourceID) })
}

// Prepare says which cloud this is, and adds the model's service principals to it.
func (s *Subscription) Prepare(p layout.Premises) error {
	return s.change(func(s *Subscription) error {
		s.premises = p
		certificate := p.Custom != nil && p.Custom.AuthenticationMethod == "client_certificate"
		if err := s.register(p.ServicePrincipal, certificate, false); err != nil {
			return err
		}
		return s.register(p.WorkerServicePrincipal, certificate, true)
	})
}

// Adjust adds adjustments, which stay in force.
func (s *Subscription) Adjust(adjustments ...layout.Adjustment) error {
	return s.change(func(s *Subscription) error {
		s.adjustments = slices.Concat(s.adjustments, adjustments)
		return nil
	})
}

// Move gives a machine another address, or with none any new one.
func (s *Subscription) Move(m layout.Machine, to netip.Addr) error {
	if to == m.Address {
		return fmt.Errorf("%s is at %s already", m.Name, to)
	}
	return s.change(func(s *Subscription) error {
		s.addresses[holderOf(m.VM)] = to
		return nil
	})
}
