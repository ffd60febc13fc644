//go:build linux

package network

import (
	"net/netip"

	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"keelson/test/lab/layout"
)

// A match is one clause of a rule: a condition or an action.
type match = []expr.Any

func comesFrom(link string) match { return meta(expr.MetaKeyIIFNAME, []byte(link+"\x00")) }
func goesTo(link string) match    { return meta(expr.MetaKeyOIFNAME, []byte(link+"\x00")) }

func protocol(p layout.Protocol) match {
	if p == layout.AnyProtocol {
		return nil
	}
	return meta(expr.MetaKeyL4PROTO, []byte{byte(p)})
}

func meta(key expr.MetaKey, value []byte) match {
	return match{&expr.Meta{Key: key, Register: 1}, &expr.Cmp{Register: 1, Data: value}}
}

// The numbers are the offsets of the address in the IP header, and of the port in the next.
func source(e layout.Endpoint) match      { return endpoint(e, 12, 0) }
func destination(e layout.Endpoint) match { return endpoint(e, 16, 2) }

func endpoint(e layout.Endpoint, addressOffset, portOffset uint32) (m match) {
	if e.Addresses.Bits() > 0 {
		addresses := ipNet(e.Addresses.Masked())
		m = append(m,
			&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: addressOffset, Len: 4},
			&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: 4, Mask: addresses.Mask, Xor: make([]byte, 4)},
			&expr.Cmp{Register: 1, Data: addresses.IP},
		)
	}
	if e.Ports != (layout.Ports{}) {
		m = append(m,
			&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: portOffset, Len: 2},
			&expr.Range{Register: 1, FromData: binaryutil.BigEndian.PutUint16(e.Ports.First), ToData: binaryutil.BigEndian.PutUint16(e.Ports.Last)},
		)
	}
	return m
}

func established() match {
	states := binaryutil.NativeEndian.PutUint32(expr.CtStateBitESTABLISHED | expr.CtStateBitRELATED)
	return match{
		&expr.Ct{Key: expr.CtKeySTATE, Register: 1},
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: 4, Mask: states, Xor: make([]byte, 4)},
		&expr.Cmp{Op: expr.CmpOpNeq, Register: 1, Data: make([]byte, 4)},
	}
}

func oneIn(n int) match {
	return match{
		&expr.Numgen{Register: 1, Type: unix.NFT_NG_RANDOM, Modulus: uint32(n)},
		&expr.Cmp{Register: 1, Data: make([]byte, 4)},
	}
}

func verdict(kind expr.VerdictKind) match { return match{&expr.Verdict{Kind: kind}} }

func translateSource(to netip.Addr) match { return translate(expr.NATTypeSourceNAT, to) }

func translate(kind expr.NATType, to netip.Addr) match {
	return match{
		&expr.Immediate{Register: 1, Data: to.AsSlice()},
		&expr.NAT{Type: kind, Family: unix.NFPROTO_IPV4, RegAddrMin: 1},
	}
}

func translateDestination(to netip.AddrPort) match {
	if to.Port() == 0 {
		return translate(expr.NATTypeDestNAT, to.Addr())
	}
	return match{
		&expr.Immediate{Register: 1, Data: to.Addr().AsSlice()},
		&expr.Immediate{Register: 2, Data: binaryutil.BigEndian.PutUint16(to.Port())},
		&expr.NAT{Type: expr.NATTypeDestNAT, Family: unix.NFPROTO_IPV4, RegAddrMin: 1, RegProtoMin: 2},
	}
}
