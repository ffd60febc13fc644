package steps

import (
	"cmp"
	"fmt"

	"keelson/agent/resource"
)

// routeTable checks the user's subnets. It needs every earlier step, since its
// failure would stop them, and a master must heal whatever its subnet lacks.
func (p *planner) routeTable() {
	if !p.InCloud || len(p.Network.RoutedSubnets) == 0 || p.Azure.Network.RouteTable == "" {
		return
	}
	a, theirs := p.Azure, p.Azure.Network.RouteTableResourceGroup
	p.step("route-table", p.soFar(), resource.RouteTable{
		ID: fmt.Sprintf("/subscriptions/%s/resourceGroups/%s/providers/Microsoft.Network/routeTables/%s",
			a.SubscriptionID, cmp.Or(theirs, a.ResourceGroup), a.Network.RouteTable),
		Subnets: p.Network.RoutedSubnets, Made: theirs == "", Attached: p.azure.RouteTableOf, Seen: "/run/keelson/route-table",
	})
}
