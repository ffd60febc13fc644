package resource

// VirtualNetwork is the properties of Microsoft.Network/virtualNetworks.
type VirtualNetwork struct {
	AddressSpace AddressSpace    `json:"addressSpace"`
	Subnets      []Named[Subnet] `json:"subnets"`
}

// AddressSpace is a virtual network's ranges.
type AddressSpace struct {
	Prefixes []Value `json:"addressPrefixes"`
}

// Subnet has either one Prefix or, with dual stack, Prefixes.
type Subnet struct {
	Prefix                Value   `json:"addressPrefix,omitempty"`
	Prefixes              []Value `json:"addressPrefixes,omitempty"`
	DefaultOutboundAccess *bool   `json:"defaultOutboundAccess,omitempty"`
	SecurityGroup         Link    `json:"networkSecurityGroup"`
	RouteTable            Link    `json:"routeTable,omitzero"`
	NATGateway            Link    `json:"natGateway,omitzero"`
}

// SecurityGroup is the properties of Microsoft.Network/networkSecurityGroups.
type SecurityGroup struct {
	Rules []Named[SecurityRule] `json:"securityRules"`
}

// SecurityRule has either one Source or several Sources, and likewise for destinations.
type SecurityRule struct {
	Description     Value   `json:"description"`
	Priority        int     `json:"priority"`
	Direction       Value   `json:"direction"`
	Access          Value   `json:"access"`
	Protocol        Value   `json:"protocol"`
	Source          Value   `json:"sourceAddressPrefix,omitempty"`
	Sources         []Value `json:"sourceAddressPrefixes,omitempty"`
	SourcePort      Value   `json:"sourcePortRange"`
	Destination     Value   `json:"destinationAddressPrefix,omitempty"`
	Destinations    []Value `json:"destinationAddressPrefixes,omitempty"`
	DestinationPort Value   `json:"destinationPortRange"`
}

// PublicIP is the properties of Microsoft.Network/publicIPAddresses.
type PublicIP struct {
	Allocation Value     `json:"publicIPAllocationMethod"`
	Version    Value     `json:"publicIPAddressVersion"`
	DNS        PublicDNS `json:"dnsSettings,omitzero"`
}

// PublicDNS gives a public address a name in its region's zone.
type PublicDNS struct {
	Label Value `json:"domainNameLabel"`
}

// NATGateway is the properties of Microsoft.Network/natGateways.
type NATGateway struct {
	IdleMinutes int    `json:"idleTimeoutInMinutes,omitempty"`
	PublicIPs   []Link `json:"publicIpAddresses"`
}

// LoadBalancer is the properties of Microsoft.Network/loadBalancers.
type LoadBalancer struct {
	Frontends     []Named[Frontend]      `json:"frontendIPConfigurations"`
	Pools         []Named[struct{}]      `json:"backendAddressPools"`
	Probes        []Named[Probe]         `json:"probes,omitempty"`
	Rules         []Named[BalancingRule] `json:"loadBalancingRules,omitempty"`
	NATRules      []Named[NATRule]       `json:"inboundNatRules,omitempty"`
	OutboundRules []Named[OutboundRule]  `json:"outboundRules,omitempty"`
}

// Frontend is a load balancer's public or private address.
type Frontend struct {
	PublicIP   Link  `json:"publicIPAddress,omitzero"`
	Subnet     Link  `json:"subnet,omitzero"`
	Address    Value `json:"privateIPAddress,omitempty"`
	Allocation Value `json:"privateIPAllocationMethod,omitempty"`
}

// Probe is a load balancer's health check.
type Probe struct {
	Protocol        Value `json:"protocol"`
	Port            int   `json:"port"`
	Path            Value `json:"requestPath,omitempty"`
	IntervalSeconds int   `json:"intervalInSeconds"`
	Count           int   `json:"numberOfProbes"`
	// Threshold is what Azure honours in place of Count.
	Threshold int `json:"probeThreshold,omitempty"`
}

// BalancingRule spreads a port over a pool.
type BalancingRule struct {
	Frontend            Link  `json:"frontendIPConfiguration"`
	Pool                Link  `json:"backendAddressPool"`
	Probe               Link  `json:"probe"`
	Protocol            Value `json:"protocol"`
	FrontendPort        int   `json:"frontendPort"`
	BackendPort         int   `json:"backendPort"`
	IdleMinutes         int   `json:"idleTimeoutInMinutes"`
	TCPReset            bool  `json:"enableTcpReset,omitempty"`
	DisableOutboundSNAT bool  `json:"disableOutboundSnat,omitempty"`
}

// NATRule leads one port to one machine, or a range of ports to the machines of a pool.
type NATRule struct {
	Frontend     Link  `json:"frontendIPConfiguration"`
	Protocol     Value `json:"protocol"`
	FrontendPort int   `json:"frontendPort,omitempty"`
	RangeStart   int   `json:"frontendPortRangeStart,omitempty"`
	RangeEnd     int   `json:"frontendPortRangeEnd,omitempty"`
	Pool         Link  `json:"backendAddressPool,omitzero"`
	BackendPort  int   `json:"backendPort"`
}

// OutboundRule lets a pool reach the Internet from a load balancer's addresses.
type OutboundRule struct {
	Frontends   []Link `json:"frontendIPConfigurations"`
	Pool        Link   `json:"backendAddressPool"`
	Protocol    Value  `json:"protocol"`
	IdleMinutes int    `json:"idleTimeoutInMinutes,omitempty"`
	TCPReset    bool   `json:"enableTcpReset"`
	// Ports is each machine's share, or 0 for Azure's default.
	Ports int `json:"allocatedOutboundPorts,omitempty"`
}

// Interface is the properties of Microsoft.Network/networkInterfaces, and of a
// scale set's network interface configuration.
type Interface struct {
	// Primary is for scale sets only.
	Primary          bool                     `json:"primary,omitempty"`
	Accelerated      bool                     `json:"enableAcceleratedNetworking,omitempty"`
	Forwarding       bool                     `json:"enableIPForwarding,omitempty"`
	SecurityGroup    Link                     `json:"networkSecurityGroup,omitzero"`
	DNS              *InterfaceDNS            `json:"dnsSettings,omitempty"`
	IPConfigurations []Named[IPConfiguration] `json:"ipConfigurations"`
}

// InterfaceDNS replaces the virtual network's DNS servers.
type InterfaceDNS struct {
	Servers []Value `json:"dnsServers"`
}

// IPConfiguration is one address of an interface. Address, Allocation, NATRules
// and PublicIP are for single machines only, and InstanceIP is for scale sets.
type IPConfiguration struct {
	Primary    bool             `json:"primary,omitempty"`
	Subnet     Link             `json:"subnet"`
	Version    Value            `json:"privateIPAddressVersion,omitempty"`
	Address    Value            `json:"privateIPAddress,omitempty"`
	Allocation Value            `json:"privateIPAllocationMethod,omitempty"`
	Pools      []Link           `json:"loadBalancerBackendAddressPools,omitempty"`
	NATRules   []Link           `json:"loadBalancerInboundNatRules,omitempty"`
	PublicIP   Link             `json:"publicIPAddress,omitzero"`
	InstanceIP *InstanceAddress `json:"publicIPAddressConfiguration,omitempty"`
}

// InstanceAddress gives each machine of a scale set a public address.
type InstanceAddress struct {
	Name Value `json:"name"`
	SKU  SKU   `json:"sku,omitzero"`
}
