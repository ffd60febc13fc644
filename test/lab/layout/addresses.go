package layout

import (
	"fmt"
	"net/netip"
)

// firstUsable skips the four addresses that Azure keeps in every subnet.
func firstUsable(subnet netip.Prefix) netip.Addr {
	return subnet.Masked().Addr().Next().Next().Next().Next()
}

// leases are the addresses in use.
type leases map[netip.Addr]bool

// next takes the lowest free address of a subnet, as Azure does.
func (l leases) next(subnet netip.Prefix) (netip.Addr, error) {
	// The last address is reserved too.
	for address := firstUsable(subnet); subnet.Contains(address.Next()); address = address.Next() {
		if !l[address] {
			l[address] = true
			return address, nil
		}
	}
	return netip.Addr{}, fmt.Errorf("the subnet %s is full", subnet)
}
