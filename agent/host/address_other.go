//go:build !linux

package host

import (
	"errors"
	"net/netip"

	"keelson/agent/azure"
)

var errNotLinux = errors.New("a node's addresses are read on Linux only")

func ownAddress(bool, []netip.Addr) (netip.Addr, error) { return netip.Addr{}, errNotLinux }

func primaryAddresses([]azure.Interface) ([]netip.Addr, error) { return nil, errNotLinux }

func checkOwn(netip.Addr) error { return errNotLinux }
