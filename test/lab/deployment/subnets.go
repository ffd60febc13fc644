package deployment

import (
	"cmp"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"

	"keelson/test/lab/layout"
)

// A Subnet describes each of the user's own. The zero Subnet has been prepared as the docs ask.
type Subnet struct {
	// Range is the /16 around the API's private address, unless set.
	Range netip.Prefix
	// Unrouted says that the cluster's route table is not attached.
	Unrouted bool
	// NATGateway says that it leads out through the user's own, at layout.OwnGateway.
	NATGateway bool
}

// UseSubnets describes the user's own VNET.
func (s *Subscription) UseSubnets(each Subnet) error {
	return s.change(func(s *Subscription) error {
		s.own = each
		return nil
	})
}

// ownSubnet stands in for a subnet that the template uses and does not make.
func (t *translation) ownSubnet(which id) subnet {
	t.foreign[which] = true
	s := subnet{AddressPrefix: cmp.Or(t.own.Range, layout.Subnet(t.cluster())), ownGateway: t.own.NATGateway}
	if !t.own.Unrouted {
		s.RouteTable.ID = idOf(t.routeTable())
	}
	return s
}

// routeTable is the id of the one in which the cloud controller is told to keep the pods' routes, if any.
func (t *translation) routeTable() string {
	network := t.cluster().Azure.Network
	if network.RouteTable == "" {
		return ""
	}
	// A table of the user's is in the subscription of the subnets that it is for.
	subscription := subscriptionID
	for subnet := range t.foreign {
		if network.RouteTableResourceGroup != "" {
			subscription, _, _ = strings.Cut(string(subnet), "/resourcegroups/")
		}
	}
	return subscription + "/resourceGroups/" + cmp.Or(network.RouteTableResourceGroup, path.Base(t.clusterGroup())) + "/providers/" + RouteTableType + "/" + network.RouteTable
}

// grantedOutside returns the user's own resources on which service principals have been given a role.
func (t *translation) grantedOutside() []id {
	scopes := slices.Sorted(maps.Keys(t.foreign))
	if table := t.routeTable(); table != "" {
		scopes = append(scopes, idOf(table))
	}
	return scopes
}
