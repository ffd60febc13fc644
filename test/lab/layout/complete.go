package layout

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
)

var hostName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

// Complete returns the machine with its defaults filled in, if it can be built.
func (m Machine) Complete() (Machine, error) {
	if !hostName.MatchString(m.Name) {
		return m, fmt.Errorf("%q is not a host name in lower case", m.Name)
	}
	if !m.Address.Is4() {
		return m, fmt.Errorf("%s needs an IPv4 address", m.Name)
	}
	m.Subnet = cmp.Or(m.Subnet, around(m.Address)).Masked()
	public, private := DefaultOutbound.Addr().As4(), m.Address.As4()
	copy(public[2:], private[2:])
	m.Outbound = cmp.Or(m.Outbound, netip.AddrFrom4(public))
	m.VM.ComputerName = cmp.Or(m.VM.ComputerName, m.Name)
	m.AdminUser = cmp.Or(m.AdminUser, "azureuser")
	if !m.Subnet.Contains(m.Address) || m.Address.Less(firstUsable(m.Subnet)) {
		return m, fmt.Errorf("%s is not an address that Azure would give %s in %s", m.Address, m.Name, m.Subnet)
	}
	return m, nil
}
