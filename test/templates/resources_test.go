package templates

import (
	"fmt"
	"slices"
	"strings"

	"keelson/test/armexpand"
)

const (
	vmType         = "Microsoft.Compute/virtualMachines"
	scaleSetType   = "Microsoft.Compute/virtualMachineScaleSets"
	interfaceType  = "Microsoft.Network/networkInterfaces"
	balancerType   = "Microsoft.Network/loadBalancers"
	groupType      = "Microsoft.Network/networkSecurityGroups"
	vnetType       = "Microsoft.Network/virtualNetworks"
	assignmentType = "Microsoft.Authorization/roleAssignments"
)

// find returns a resource, or an item in one of its lists.
func (c *cluster) find(id string) tree {
	for _, r := range c.Resources {
		if r.ID == id {
			return parse(r.JSON)
		}
	}
	if r, ok := c.owner(id); ok {
		list, name, _ := strings.Cut(strings.TrimPrefix(id, r.ID+"/"), "/")
		for _, item := range parse(r.Properties).at(list).list() {
			if item.at("name").String() == name {
				return item
			}
		}
	}
	return tree{}
}

// owner returns the resource that an id names, or whose list holds it.
func (c *cluster) owner(id string) (armexpand.Resource, bool) {
	for _, r := range c.Resources {
		if id == r.ID || strings.HasPrefix(id, r.ID+"/") {
			return r, true
		}
	}
	return armexpand.Resource{}, false
}

func (c *cluster) names(types ...string) []string {
	var names []string
	for _, resourceType := range types {
		for _, r := range c.OfType(resourceType) {
			names = append(names, r.Name)
		}
	}
	return names
}

// grants returns each role assignment as "identity: role on scope".
func (c *cluster) grants() []string {
	var grants []string
	add := func(resources []armexpand.Resource) {
		for _, r := range resources {
			p := parse(r.Properties)
			role, _, _ := strings.Cut(p.at("description").String(), ",")
			who := strings.TrimSuffix(strings.TrimPrefix(p.at("principalId").String(), "placeholder.reference."), ".principalId")
			grants = append(grants, who+": "+role+" on /"+r.Scope)
		}
	}
	add(c.OfType(assignmentType))
	for _, nested := range c.OfType("Microsoft.Resources/deployments") {
		add(nested.Expanded.Resources)
	}
	return grants
}

// waitsFor reports whether a resource is made after another, directly or not.
func (c *cluster) waitsFor(r armexpand.Resource, id string) bool {
	return slices.Contains(r.DependsOn, id) || slices.ContainsFunc(r.DependsOn, func(next string) bool {
		i := slices.IndexFunc(c.Resources, func(r armexpand.Resource) bool { return r.ID == next })
		return i >= 0 && c.waitsFor(c.Resources[i], id)
	})
}

// sources returns who the security group admits to a port.
func (c *cluster) sources(port int) []string { return c.sourcesWith("Allow", port) }

func (c *cluster) sourcesWith(access string, port int) []string {
	var all []string
	for _, rule := range parse(c.OfType(groupType)[0].Properties).at("securityRules").list() {
		p := rule.at("properties")
		if ports := p.at("destinationPortRange").String(); p.at("direction").String()+p.at("access").String() == "Inbound"+access && (ports == "*" || ports == fmt.Sprint(port)) {
			for _, source := range append(p.at("sourceAddressPrefixes").list(), p.at("sourceAddressPrefix")) {
				if source.exists() {
					all = append(all, source.String())
				}
			}
		}
	}
	return all
}
