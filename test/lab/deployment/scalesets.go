package deployment

import (
	"fmt"
	"net/netip"
	"slices"
)

// NewID asks for an id that a scale set has never used.
const NewID = -1

// An Instance is a test's choice for a machine of a scale set.
type Instance struct {
	ID int
	// Address is somewhere in the subnet, unless set.
	Address netip.Addr
}

// A set is what a scale set's template does not say.
type set struct {
	// instances are oldest first.
	instances []int
	// planned are the next to be made.
	planned []Instance
	// surplus is how many more it has than the template's capacity.
	surplus int
	// fresh is the next id of the set's own choosing.
	fresh int
}

// idAfter leaves gaps: 0, 7, 46, 83, 120. From 46 on they have a letter in base 36.
func idAfter(n int) int {
	switch {
	case n < 7:
		return 7
	case n < 46:
		return 46
	}
	return n + 37
}

func instanceID(set string, instance int) string {
	return fmt.Sprint(set, "/virtualMachines/", instance)
}

// sizeScaleSets makes instances, or drops the newest, until each set has its capacity.
func (t *translation) sizeScaleSets() {
	sized := map[string]set{}
	for _, r := range all[scaleSet](t, scaleSetType) {
		role := roleOf(r.Resource)
		s := t.sets[role]
		size := r.SKU.Capacity + s.surplus
		s.instances = slices.Clone(s.instances[:min(size, len(s.instances))])
		for len(s.instances) < size {
			next := Instance{ID: NewID}
			if len(s.planned) > 0 {
				next, s.planned = s.planned[0], s.planned[1:]
			}
			if next.ID == NewID {
				next.ID = s.fresh
			}
			if next.ID < 0 || slices.Contains(s.instances, next.ID) {
				t.fail("the id %d is not free in %s", next.ID, r.Name)
			}
			s.instances, s.fresh = append(s.instances, next.ID), max(s.fresh, idAfter(next.ID))
			t.addresses[primaryOf(instanceID(r.ID, next.ID))] = next.Address
		}
		sized[role] = s
	}
	for role, s := range t.sets {
		if _, ok := sized[role]; !ok && len(s.planned) > 0 {
			t.fail("the template has no scale set for the role %s", role)
		}
	}
	t.sets = sized
}
