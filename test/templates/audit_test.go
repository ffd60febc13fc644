package templates

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"

	"keelson/test/armexpand"
)

// An auditor checks what ARM's engine does not: the rules of the resource
// providers, and the traps that pass in a lab and fail on Azure.
type auditor struct {
	*cluster
	// saved is the model with its defaults.
	saved  tree
	faults []string
}

func audit(c *cluster) []string {
	saved, err := os.ReadFile(c.path("apimodel.json"))
	if err != nil {
		return []string{err.Error()}
	}
	a := auditor{cluster: c, saved: parse(saved)}
	a.template()
	for _, r := range c.Resources {
		a.links(r)
		a.resourceName(r)
	}
	for _, lb := range c.OfType(balancerType) {
		a.balancer(lb)
	}
	a.securityRules()
	a.staticAddresses()
	a.roles()
	for _, m := range c.machines() {
		a.guarded(m)
		if m.role != "" {
			a.node(m)
			a.wayOut(m)
			a.delivery(m)
		}
	}
	return a.faults
}

func (a *auditor) want(condition bool, format string, args ...any) {
	if !condition {
		a.faults = append(a.faults, fmt.Sprintf(format, args...))
	}
}

// referenceByID matches a reference that, unlike one by name, makes no dependency.
var referenceByID = regexp.MustCompile(`reference\((resourceId\([^)]*\))`)

// template checks the documented limit that the engine does not enforce, and that secrets can only be passed in.
func (a *auditor) template() {
	text, err := os.ReadFile(a.path("azuredeploy.json"))
	a.want(err == nil && len(text) <= 4<<20, "the template has %d bytes: %v", len(text), err)
	template := parse(text)
	template.walk("", func(path string, value any) {
		s, _ := value.(string)
		a.want(!strings.HasPrefix(s, "[") || len(s) <= 24576, "the expression at %s has %d characters", path, len(s))
	})
	for name, p := range template.at("parameters").value.(object) {
		secure := strings.HasPrefix(tree{p}.at("type").String(), "secure")
		a.want(!secure || !(tree{p}).at("defaultValue").exists(), "the secure parameter %s has a default", name)
		a.want(!secure || !strings.Contains(string(template.at("outputs").json()), "'"+name+"'"), "an output shows %s", name)
	}
	for _, r := range template.at("resources").list() {
		// Machines wait for their identities through the roles.
		if kind := r.at("type").String(); !strings.HasPrefix(kind, "Microsoft.Compute/") {
			for _, id := range referenceByID.FindAllStringSubmatch(string(r.json()), -1) {
				a.want(strings.Contains(string(r.at("dependsOn").json()), id[1]), "a %s reads %s without waiting for it", kind, id[1])
			}
		}
	}
	size := 0
	for _, r := range a.Resources {
		size += len(parse(r.JSON).json())
	}
	// ARM's limit is documented for the values of parameters and variables, not for what base64 makes of them.
	a.want(size <= 4<<20 || strings.Contains(a.output, "that ARM allows once it is expanded"), "the evaluated resources have %d bytes, and no warning says so", size)
	for _, m := range a.machines() {
		size -= len(m.script()) / 3
	}
	a.want(size <= 4<<20, "the expanded resources have %d bytes", size)
}

// links checks that whatever a resource points to in its own group exists by then.
func (a *auditor) links(r armexpand.Resource) {
	group, _, _ := strings.Cut(r.ID, "/providers/")
	ids := slices.Collect(maps.Keys(r.Identity.UserAssignedIdentities))
	parse(r.JSON).at("properties").walk("", func(path string, value any) {
		if id, _ := value.(string); strings.HasSuffix(path, ".id") && strings.HasPrefix(id, group+"/") {
			ids = append(ids, id)
		}
	})
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		owner, _ := a.owner(id)
		a.want(a.find(id).exists(), "%s points to %s, which is not in the template", r.Name, id)
		a.want(owner.ID == r.ID || a.waitsFor(r, owner.ID), "%s does not wait for %s", r.Name, id)
	}
}

var nameRules = map[string]*regexp.Regexp{
	"Microsoft.Storage/storageAccounts":                regexp.MustCompile(`^[a-z0-9]{3,24}$`),
	"Microsoft.KeyVault/vaults":                        regexp.MustCompile(`^[a-z][a-z0-9]{2,23}$`),
	"Microsoft.Resources/deployments":                  regexp.MustCompile(`^[\w.-]{1,64}$`),
	"Microsoft.ManagedIdentity/userAssignedIdentities": regexp.MustCompile(`^[A-Za-z0-9][\w-]{2,127}$`),
	assignmentType: regexp.MustCompile(`^[0-9a-f-]{36}$`),
	vmType:         regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]{0,63}$`),
}

var anyName = regexp.MustCompile(`^\w[\w./-]{0,78}\w$`)

func (a *auditor) resourceName(r armexpand.Resource) {
	a.want(cmp.Or(nameRules[r.Type], anyName).MatchString(r.Name), "%q is no name for a %s", r.Name, r.Type)
	a.want(len(r.Tags) <= 50 && (r.Location == "" || r.Tags["keelsonVersion"] != ""), "%s has the tags %v", r.Name, r.Tags)
}

func (a *auditor) balancer(lb armexpand.Resource) {
	p := parse(lb.Properties)
	a.want(lb.SKU.Name == "Standard", "%s is a %s load balancer", lb.Name, lb.SKU.Name)
	for _, frontend := range p.at("frontendIPConfigurations").list() {
		ip := a.find(frontend.at("properties.publicIPAddress.id").String())
		a.want(!ip.exists() || ip.at("sku.name").String() == "Standard" && ip.at("properties.publicIPAllocationMethod").String() == "Static", "%s has the address %v", lb.Name, ip)
	}
	for _, rule := range p.at("loadBalancingRules").list() {
		probe := a.find(rule.at("properties.probe.id").String()).at("properties")
		a.want(probe.at("protocol").String() == "Https" && probe.at("requestPath").String() == "/readyz", "%s would admit an unready API server: its probe is %v", lb.Name, probe)
		a.want(!p.at("outboundRules").exists() || rule.at("properties.disableOutboundSnat").value == true, "%s shares an address between an outbound rule and a rule with its own SNAT", lb.Name)
	}
}

func (a *auditor) securityRules() {
	seen := map[string]bool{}
	for _, rule := range parse(a.OfType(groupType)[0].Properties).at("securityRules").list() {
		p := rule.at("properties")
		for _, key := range []string{rule.at("name").String(), p.at("direction").String() + p.at("priority").String()} {
			a.want(!seen[key], "two security rules are %s", key)
			seen[key] = true
		}
		a.want(p.at("access").String() == "Allow" == (p.at("priority").value.(float64) < 500), "%v must allow before the cloud controller's rules, or deny after them", rule)
	}
	a.want(a.saved.at(kc+"sshAuthorizedIPRanges").exists() || len(a.sources(22)) == 0, "SSH is open to %v unasked", a.sources(22))
	a.want(a.saved.at(kc+"rdpAuthorizedIPRanges").exists() || len(a.sources(3389)) == 0, "RDP is open to %v unasked", a.sources(3389))
	open := !a.saved.at(kc+"authorizedIPRanges").exists() && a.saved.at(kc+"privateCluster.enabled").value != true
	api := a.sources(443)
	a.want(slices.Contains(api, "*") == open, "the API is open to %v", api)
	if len(a.OfType(vnetType)) > 0 {
		a.want(open || slices.Contains(api, "VirtualNetwork"), "the API is open only to %v", api)
		return
	}
	// A default route in the user's VNET would put the whole Internet in the VirtualNetwork tag.
	a.want(!slices.Contains(api, "VirtualNetwork"), "the API is open to whatever the VNET routes")
	for _, port := range []int{22, 3389, 443} {
		a.want(slices.Equal(a.sourcesWith("Deny", port), []string{"Internet"}), "port %d is denied to %v", port, a.sourcesWith("Deny", port))
	}
}

// staticAddresses checks that each is usable in its subnet, and is claimed before any worker takes a dynamic one.
func (a *auditor) staticAddresses() {
	seen := map[string]bool{}
	for _, r := range slices.Concat(a.OfType(interfaceType), a.OfType(balancerType)) {
		p := parse(r.Properties)
		for _, ip := range append(p.at("ipConfigurations").list(), p.at("frontendIPConfigurations").list()...) {
			text := ip.at("properties.privateIPAddress").String()
			if text == "" {
				continue
			}
			a.want(!seen[text], "%s is claimed twice", text)
			seen[text] = true
			subnet := a.find(ip.at("properties.subnet.id").String()).at("properties")
			if within, err := netip.ParsePrefix(subnet.at("addressPrefix").String() + subnet.at("addressPrefixes.0").String()); err == nil {
				address := netip.MustParseAddr(text)
				a.want(within.Contains(address.Next()) && within.Contains(address.Prev().Prev().Prev().Prev()), "%s is not usable in %s", address, within)
			}
			for _, m := range a.machines() {
				taker, single := a.owner(m.profile.at("networkProfile.networkInterfaces.0.id").String())
				if !single {
					taker = m.Resource
				}
				static := m.nic.at("ipConfigurations.0.properties.privateIPAddress").exists()
				a.want(m.role == "master" || static || a.waitsFor(taker, r.ID), "%s may take %s before %s claims it", m.Name, text, r.Name)
			}
		}
	}
}

// Owner, Contributor and User Access Administrator.
var sweepingRoles = regexp.MustCompile(`8e3af657-a8ff-443c-a75c-2fe8c4bcb635|b24988ac-6180-42a0-ab88-20f7382dd24c|18d7d88d-d35e-4fb5-a5c3-7773c20a72d9`)

func (a *auditor) roles() {
	nested := a.OfType("Microsoft.Resources/deployments")
	for _, r := range slices.Concat(a.OfType(assignmentType), nested) {
		a.want(!sweepingRoles.Match(r.Properties), "%s grants a sweeping role", r.Name)
		for _, m := range a.machines() {
			a.want(m.role == "" || a.waitsFor(m.Resource, r.ID), "%s may start before the role %s", m.Name, r.Name)
		}
	}
	for _, r := range nested {
		a.want(parse(r.Properties).at("expressionEvaluationOptions.scope").String() == "inner", "%s is evaluated in the outer scope", r.Name)
	}
	masters := a.first("master").Identity.UserAssignedIdentities
	for _, m := range a.machines() {
		a.want(m.Identity.Type == "" || m.Identity.Type == "UserAssigned" && m.role != "", "%s has an identity of the type %s", m.Name, m.Identity.Type)
		for id := range m.Identity.UserAssignedIdentities {
			a.want(m.role == "master" || masters[id] == nil, "%s has the masters' identity", m.Name)
		}
	}
}

// guarded checks that the security group applies to a machine, on its interface or on its subnet.
func (a *auditor) guarded(m machine) {
	subnet := a.find(m.nic.at("ipConfigurations.0.properties.subnet.id").String())
	a.want(m.nic.at("networkSecurityGroup").exists() || subnet.at("properties.networkSecurityGroup").exists(), "no security group applies to %s", m.Name)
}

func (a *auditor) node(m machine) {
	name, longest := m.profile.at("osProfile.computerName").String(), 64
	if m.Type == scaleSetType {
		p := parse(m.Properties)
		name = m.profile.at("osProfile.computerNamePrefix").String() + "000000"
		a.want(p.at("overprovision").value == false && p.at("upgradePolicy.mode").String() == "Manual", "%s overprovisions or upgrades by itself", m.Name)
		a.want(!strings.Contains(string(m.nic.json()), "privateIPAllocationMethod"), "%s chooses how its addresses are allocated", m.Name)
	} else {
		a.want(len(m.Zones) == 0 != !m.profile.at("availabilitySet").exists(), "%s must be in either a zone or an availability set", m.Name)
	}
	if m.windows() {
		longest = 15
	}
	a.want(len(name) <= longest, "the computer name %s is too long", name)
	a.want(len(m.nic.at("ipConfigurations").list()) <= 256, "%s has too many addresses", m.Name)
	a.want(m.Tags["keelsonConfigHash"] != "", "%s has no config hash", m.Name)
	if a.saved.at(kc+"networkPlugin").String() == "kubenet" {
		subnet := a.find(m.nic.at("ipConfigurations.0.properties.subnet.id").String())
		a.want(m.nic.at("enableIPForwarding").value == true, "%s cannot forward its pods' traffic", m.Name)
		a.want(!subnet.exists() || subnet.at("properties.routeTable").exists(), "the subnet of %s has no route table", m.Name)
	}
}

// wayOut checks that every address family of a node has an explicit path to the Internet.
func (a *auditor) wayOut(m machine) {
	var outbound []string
	for _, lb := range a.OfType(balancerType) {
		outbound = append(outbound, parse(lb.Properties).at("outboundRules").each("properties.backendAddressPool.id")...)
	}
	for _, ip := range m.nic.at("ipConfigurations").list() {
		p := ip.at("properties")
		if p.at("primary").value != true && p.at("privateIPAddressVersion").String() != "IPv6" {
			continue
		}
		subnet := a.find(p.at("subnet.id").String())
		byRule := slices.ContainsFunc(p.at("loadBalancerBackendAddressPools").each("id"), func(id string) bool { return slices.Contains(outbound, id) })
		byGateway := subnet.at("properties.natGateway").exists() && p.at("primary").exists()
		byUser := !subnet.exists() && a.saved.at(kc+"outboundType").String() != "loadBalancer"
		a.want(byRule || byGateway || byUser, "%s of %s has no way out", ip.at("name"), m.Name)
	}
}

func (a *auditor) delivery(m machine) {
	a.want(m.extension.at("forceUpdateTag").exists() && m.windows() == (len(m.extension.at("settings").value.(object)) > 0), "the extension of %s is %v", m.Name, m.extension.at("settings"))
	a.want(m.customData() == "", "%s has custom data", m.Name)
	a.want(len(m.command()) <= 8191 && m.windows() == windowsCommand.MatchString(m.command()), "cmd.exe would misread the command of %s", m.Name)
	n, err := m.config()
	if err != nil {
		a.want(false, "%v", err)
		return
	}
	azure := n.Azure
	a.want(azure.SubscriptionID == subscription && azure.TenantID == tenant && azure.Location == m.Location && azure.Cloud != "" && strings.Contains(m.ID, "/"+azure.ResourceGroup+"/"),
		"%s is told that it is in %+v", m.Name, azure)
	a.want(n.Origin.ConfigHash == m.Tags["keelsonConfigHash"], "the tag of %s is not its config's hash", m.Name)
	if m.role != "master" {
		a.want(n.ControlPlane == nil && azure.Storage == nil && azure.KMS == nil && n.Pool == m.role, "%s holds what is not its own", m.Name)
		a.want(a.serves(n.Cluster.APIServer), "%s dials %s, where no master is", m.Name, n.Cluster.APIServer)
		return
	}
	a.want(azure.Storage.Account == a.OfType("Microsoft.Storage/storageAccounts")[0].Name, "%s does not know its storage account", m.Name)
	a.want(m.profile.at("storageProfile.dataDisks.0.lun").String() == fmt.Sprint(*n.ControlPlane.Etcd.DiskLUN), "%s has no disk for etcd", m.Name)
	for _, r := range a.OfType("Microsoft.Network/publicIPAddresses") {
		if label := parse(r.Properties).at("dnsSettings.domainNameLabel").String(); label != "" {
			named := slices.ContainsFunc(n.ControlPlane.Names, func(name string) bool { return strings.HasPrefix(name, label+"."+m.Location+".cloudapp.") })
			a.want(named, "the API's certificate lacks its public name: %v", n.ControlPlane.Names)
		}
	}
}

// serves reports whether an address is a lone master's, or that of a load balancer in front of all masters.
func (a *auditor) serves(address string) bool {
	for _, m := range a.machines() {
		ip := m.nic.at("ipConfigurations.0.properties")
		behind := slices.ContainsFunc(ip.at("loadBalancerBackendAddressPools").each("id"), func(id string) bool {
			lb, ok := a.owner(id)
			return ok && parse(lb.Properties).at("frontendIPConfigurations.0.properties.privateIPAddress").String() == address
		})
		if m.role == "master" && !behind && ip.at("privateIPAddress").String() != address {
			return false
		}
	}
	return true
}
