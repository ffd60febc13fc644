package addresses

import (
	"encoding/binary"
	"net/netip"
)

// Azure keeps the first four addresses of a subnet, and the last.
const (
	reservedAtStart = 4
	reserved        = reservedAtStart + 1
)

// add moves an IPv4 address by n, carrying between octets.
func add(a netip.Addr, n int64) netip.Addr {
	var sum [4]byte
	binary.BigEndian.PutUint32(sum[:], uint32(number(a)+n))
	return netip.AddrFrom4(sum)
}

func number(a netip.Addr) int64 { return int64(binary.BigEndian.Uint32(a.AsSlice())) }

// size counts the addresses of an IPv4 range.
func size(r netip.Prefix) int64 { return 1 << (32 - r.Bits()) }

func firstUsable(subnet netip.Prefix) netip.Addr { return add(subnet.Addr(), reservedAtStart) }

func lastUsable(subnet netip.Prefix) netip.Addr { return add(subnet.Addr(), size(subnet)-2) }

func isUsable(subnet netip.Prefix, a netip.Addr) bool {
	return a.Compare(firstUsable(subnet)) >= 0 && a.Compare(lastUsable(subnet)) <= 0
}

// around returns the range of the given length that holds an address.
func around(a netip.Addr, bits int) netip.Prefix { return netip.PrefixFrom(a, bits).Masked() }

func covers(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

// ofFamily returns the IPv4 or the IPv6 range of a list, or the zero Prefix.
func ofFamily(ranges []netip.Prefix, v4 bool) netip.Prefix {
	for _, r := range ranges {
		if r.Addr().Is4() == v4 {
			return r
		}
	}
	return netip.Prefix{}
}

func prefixes(texts ...string) []netip.Prefix {
	ranges := make([]netip.Prefix, len(texts))
	for i, text := range texts {
		ranges[i] = netip.MustParsePrefix(text)
	}
	return ranges
}
