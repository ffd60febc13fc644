package arm

import (
	"fmt"
	"net/netip"
	"slices"

	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/arm/expr"
	"keelson/cmd/keelson/internal/arm/resource"
)

func (c cluster) securityGroupID() expr.Value {
	return securityGroups.id(expr.Text(c.securityGroupName()))
}

func (c cluster) ownRouteTable() bool { return c.routed() && c.kc.RouteTableID == "" }

// routeTableID is "" if the cluster has no route table.
func (c cluster) routeTableID() expr.Value {
	if c.ownRouteTable() {
		return routeTables.id(expr.Text(c.routeTableName()))
	}
	return expr.Text(c.kc.RouteTableID)
}

func (c cluster) subnetID(role apimodel.Role) expr.Value {
	if c.m.CustomVNET() {
		return expr.Text(role.VNETSubnetID)
	}
	return virtualNetworks.childID(expr.Text(c.vnetName()), "subnets", expr.Text(c.subnetName(role.Pool == nil)))
}

// networkReady is what anything that takes an address waits for.
func (c cluster) networkReady() expr.Value {
	if c.m.CustomVNET() {
		return c.securityGroupID()
	}
	return virtualNetworks.id(expr.Text(c.vnetName()))
}

func (b *builder) addNetwork() {
	before := []expr.Value{b.addSecurityGroup()}
	if b.ownRouteTable() {
		before = append(before, b.add(routeTables, expr.Text(b.routeTableName()), resource.Resource{}))
	}
	if b.m.CustomVNET() {
		return
	}
	shared := resource.Subnet{SecurityGroup: resource.Link{ID: b.securityGroupID()}, RouteTable: resource.Link{ID: b.routeTableID()}}
	if !b.hub {
		// Every node has an explicit way out, and must not come to rely on the implicit one.
		shared.DefaultOutboundAccess = new(false)
	}
	if b.ownGateway() {
		shared.NATGateway.ID = b.addGateway()
		before = append(before, shared.NATGateway.ID)
	}
	subnet := func(master bool, v4, v6 netip.Prefix) resource.Named[resource.Subnet] {
		s := shared
		if s.Prefixes = ranges(v4, v6); len(s.Prefixes) == 1 {
			s.Prefix, s.Prefixes = s.Prefixes[0], nil
		}
		return resource.Named[resource.Subnet]{Name: expr.Text(b.subnetName(master)), Properties: s}
	}
	plan := b.Addresses
	vnet := resource.VirtualNetwork{AddressSpace: resource.AddressSpace{Prefixes: ranges(plan.VNET, plan.VNETv6)}}
	vnet.Subnets = append(vnet.Subnets, subnet(true, plan.MasterSubnet, plan.MasterSubnetV6))
	if plan.WorkerSubnet.IsValid() {
		vnet.Subnets = append(vnet.Subnets, subnet(false, plan.WorkerSubnet, plan.WorkerSubnetV6))
	}
	b.add(virtualNetworks, expr.Text(b.vnetName()), resource.Resource{DependsOn: before, Properties: vnet})
}

// ranges returns those of the prefixes that are set.
func ranges(prefixes ...netip.Prefix) []expr.Value {
	var values []expr.Value
	for _, prefix := range prefixes {
		if prefix.IsValid() {
			values = append(values, expr.Text(prefix.String()))
		}
	}
	return values
}

func (b *builder) addGateway() expr.Value {
	gateway := resource.NATGateway{IdleMinutes: b.kc.OutboundIdleMinutes}
	var addresses []expr.Value
	for _, name := range b.outboundIPNames() {
		// A Standard gateway without a zone takes addresses without one.
		id := b.addPublicIP(name, resource.PublicIP{Version: "IPv4"}, nil)
		addresses, gateway.PublicIPs = append(addresses, id), append(gateway.PublicIPs, resource.Link{ID: id})
	}
	return b.add(natGateways, expr.Text(b.gatewayName()), resource.Resource{SKU: standard, DependsOn: addresses, Properties: gateway})
}

// outboundIPNames are the IPv4 addresses of the workers' load balancer or the NAT gateway.
func (c cluster) outboundIPNames() []string {
	if !c.outboundRules() && !c.ownGateway() {
		return nil
	}
	names := []string{"k8s-agent-ip-outbound"}
	for i := 2; i <= c.kc.OutboundIPs; i++ {
		names = append(names, fmt.Sprint(names[0], i))
	}
	return names
}

// standard is the SKU of load balancers, gateways and public addresses.
var standard = resource.SKU{Name: "Standard"}

func (b *builder) addPublicIP(name string, ip resource.PublicIP, zones []expr.Value) expr.Value {
	ip.Allocation = "Static"
	return b.add(publicIPs, expr.Text(name), resource.Resource{SKU: standard, Zones: zones, Properties: ip})
}

// frontendZones makes an address outlive any one zone, if the model shows that its region has zones.
func (b *builder) frontendZones() []expr.Value {
	if slices.ContainsFunc(b.roles, func(r apimodel.Role) bool { return len(r.Zones) > 0 }) {
		return []expr.Value{"1", "2", "3"}
	}
	return nil
}

func (c cluster) publicAddress(name string) expr.Value {
	return c.property(publicIPs, publicIPs.id(expr.Text(name)), "ipAddress")
}
