package azure

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"keelson/test/lab/layout"
)

// interfacesPerPage is so small that three masters need a second page.
const interfacesPerPage = 2

// listInterfaces answers with one page. The token for the next names the
// instances that are still to come, so a listing keeps its order and its gaps.
func (s *Services) listInterfaces(c *call, members []layout.Machine) reply {
	// An order that has nothing to do with ids or addresses.
	slices.SortFunc(members, func(a, b layout.Machine) int { return cmp.Compare(a.VM.UniqueID, b.VM.UniqueID) })
	query := c.URL.Query()
	if query.Has("$skiptoken") {
		toCome := strings.Split(query.Get("$skiptoken"), "+")
		members = slices.DeleteFunc(members, func(m layout.Machine) bool { return !slices.Contains(toCome, strconv.Itoa(m.VM.Instance)) })
	} else if s.habits.show(ShortListing, c) != nil {
		members = members[:min(1, len(members))]
	}

	var toCome []string
	value := []object{}
	for i, m := range members {
		if i < interfacesPerPage {
			value = append(value, describeInterface(m))
		} else {
			toCome = append(toCome, strconv.Itoa(m.VM.Instance))
		}
	}
	page := object{"value": value}
	if toCome != nil {
		page["nextLink"] = fmt.Sprintf("%s%s?api-version=%s&$skiptoken=%s", withPort("https://"+c.Host),
			c.URL.EscapedPath(), url.QueryEscape(query.Get("api-version")), url.QueryEscape(strings.Join(toCome, "+")))
	}
	return jsonReply(http.StatusOK, page)
}

// withPort spells out the port of an origin, as Azure's links may.
func withPort(origin string) string {
	if strings.Count(origin, ":") > 1 {
		return origin
	}
	return origin + ":443"
}

func describeInterface(m layout.Machine) object {
	id := interfaceID(m.VM)
	var configurations []object
	for i, address := range append([]netip.Addr{m.Address}, m.Secondary...) {
		name := fmt.Sprint("ipconfig", i+1)
		properties := object{
			"provisioningState": "Succeeded", "primary": i == 0, "subnet": object{"id": m.VM.SubnetID},
			"privateIPAddress": address.String(), "privateIPAllocationMethod": "Dynamic", "privateIPAddressVersion": "IPv4",
		}
		if i == 0 && len(m.VM.Pools) > 0 {
			var pools []object
			for _, pool := range m.VM.Pools {
				pools = append(pools, object{"id": pool})
			}
			properties["loadBalancerBackendAddressPools"] = pools
		}
		configurations = append(configurations, object{"name": name, "id": id + "/ipConfigurations/" + name, "properties": properties})
	}
	// Here the primary has a flag, and nothing promises it the first place.
	slices.Reverse(configurations)
	return object{"name": m.VM.Interface, "id": id, "location": m.VM.Location, "properties": object{
		"provisioningState": "Succeeded", "primary": true, "macAddress": spellMAC(m, "-"), "enableIPForwarding": m.VM.Forwarding,
		"virtualMachine": object{"id": recase(m.VM)}, "ipConfigurations": configurations,
		"dnsSettings": object{"dnsServers": append([]netip.Addr{}, m.VM.DNSServers...)},
	}}
}

// interfaceID is beneath its machine only in a scale set.
func interfaceID(vm layout.VM) string {
	if vm.ScaleSet != "" {
		return vm.ResourceID + "/networkInterfaces/" + vm.Interface
	}
	group, _, _ := strings.Cut(vm.ResourceID, "/providers/")
	return group + "/providers/Microsoft.Network/networkInterfaces/" + vm.Interface
}

// recase spells a machine's id in one of the ways that Azure's providers do.
func recase(vm layout.VM) string {
	if vm.Instance%2 == 1 {
		return strings.ToLower(vm.ResourceID)
	}
	group := layout.GroupOf(vm.ResourceID)
	start, name := path.Split(group)
	return strings.Replace(vm.ResourceID, group, start+strings.ToUpper(name), 1)
}
