package azure

import (
	"context"
	"encoding/hex"
	"net"
	"net/netip"
	"slices"

	"keelson/agent/failure"
)

// An Interface is a network interface as Azure has configured it.
type Interface struct {
	MAC net.HardwareAddr
	// Addresses has IPv4 before IPv6, and each family's primary address first.
	Addresses []netip.Addr
}

// HasMetadata reports whether the metadata service may be asked. Off Azure, its
// address belongs to somebody else.
func (c *Client) HasMetadata() bool {
	return !c.config.NoMetadata && (c.onAzure || c.config.Endpoints.Metadata != "")
}

func (c *Client) needMetadata() error {
	if c.HasMetadata() {
		return nil
	}
	return failure.AzureSettingsUnusable.New("the metadata service is needed, but azure.noMetadata is set, or this machine is not on Azure and azure.endpoints.metadata is not set")
}

// Interfaces returns this machine's network interfaces. Azure promises no order, so
// match them to the host's by MAC.
func (c *Client) Interfaces(ctx context.Context) ([]Interface, error) {
	if err := c.needMetadata(); err != nil {
		return nil, err
	}
	type family struct {
		IPAddress []struct{ PrivateIPAddress netip.Addr }
	}
	var network struct {
		Interface []struct {
			MACAddress string
			IPv4, IPv6 family
		}
	}
	// Azure Stack Hub has this version too.
	location := c.cloud.Metadata + "/metadata/instance/network?api-version=2021-02-01"
	if err := c.metadata.getJSON(ctx, request{url: location, header: map[string]string{"Metadata": "true"}}, &network); err != nil {
		return nil, err
	}
	if len(network.Interface) == 0 {
		return nil, c.metadata.garbled("%s lists no interface", location)
	}
	var interfaces []Interface
	for _, listed := range network.Interface {
		mac, err := hex.DecodeString(listed.MACAddress)
		if err != nil || len(mac) != 6 {
			return nil, c.metadata.garbled("%s lists an interface with the MAC address %.40q", location, listed.MACAddress)
		}
		// Only its place marks the primary address, so a blank there must not promote a pod's.
		v4, v6 := listed.IPv4.IPAddress, listed.IPv6.IPAddress
		if len(v4) == 0 || !v4[0].PrivateIPAddress.Is4() || len(v6) > 0 && !v6[0].PrivateIPAddress.Is6() {
			return nil, c.metadata.garbled("%s lists the interface %s without its primary address", location, listed.MACAddress)
		}
		found := Interface{MAC: mac}
		for _, address := range slices.Concat(v4, v6) {
			if address.PrivateIPAddress.IsValid() {
				found.Addresses = append(found.Addresses, address.PrivateIPAddress)
			}
		}
		interfaces = append(interfaces, found)
	}
	return interfaces, nil
}
