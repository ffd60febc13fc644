// Package vmsize reads what a VM size can do from its name, which Azure builds
// as Standard_<family><vCPUs>[-<active vCPUs>]<features>[_<accelerator>][_v<version>].
// A table of sizes would be out of date within months; the convention holds.
package vmsize

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Size is a parsed name. The zero Size claims no ability.
type Size struct {
	family   string // in upper case: D, DS, NC
	features string // in lower case: a for AMD, d for a local disk, p for Arm, s for premium storage
	// number is the count of vCPUs, except in the oldest families, where it is only a rank.
	number  int
	version int
	// nested sizes hold confidential guests, and are ordinary VMs themselves.
	nested bool
}

var (
	name    = regexp.MustCompile(`^(?:standard|basic)_([a-z]+)(\d{1,4})(?:-\d+)?([a-z]*)((?:_[a-z0-9]+)*)$`)
	version = regexp.MustCompile(`_v(\d{1,2})(?:_|$)`)
)

// Parse reads a size's name in any case, and reports whether it follows the convention.
func Parse(text string) (Size, bool) {
	parts := name.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return Size{}, false
	}
	s := Size{family: strings.ToUpper(parts[1]), features: parts[3], version: 1, nested: strings.HasPrefix(parts[4], "_cc")}
	s.number, _ = strconv.Atoi(parts[2])
	if v := version.FindStringSubmatch(parts[4]); v != nil {
		s.version, _ = strconv.Atoi(v[1])
	}
	return s, true
}

// Of is Parse for a name that has been checked already.
func Of(text string) Size {
	s, _ := Parse(text)
	return s
}

func (s Size) has(feature string) bool { return strings.Contains(s.features, feature) }

func (s Size) in(families ...string) bool { return slices.Contains(families, s.family) }

// Arm reports whether the processor is a 64-bit Arm.
func (s Size) Arm() bool { return s.has("p") }

// Burstable reports whether the size is of the B series, which has no spot capacity.
func (s Size) Burstable() bool { return s.in("B") }

// Confidential reports whether the size runs only confidential VMs, which need images and settings of their own.
func (s Size) Confidential() bool { return s.in("DC", "EC") && s.version >= 5 && !s.nested }

// PremiumDisks reports whether premium SSDs can be attached.
func (s Size) PremiumDisks() bool { return s.has("s") || s.in("DS", "GS") }

// EphemeralOSDisk reports whether the size has local storage that can hold the OS disk.
func (s Size) EphemeralOSDisk() bool {
	switch {
	case s.has("d") || s.in("L", "NC", "ND", "NV", "HB", "HC", "HX"):
		return s.PremiumDisks() || s.version >= 4
	case s.in("DC", "EC"):
		return s.version < 3
	case s.in("B"):
		return s.version == 1
	}
	return s.PremiumDisks() && (s.version < 4 || s.version == 4 && s.has("a"))
}

// Generation1 reports whether the size boots first-generation (BIOS) images.
func (s Size) Generation1() bool {
	onlyLater := s.Arm() || s.version >= 6 || s.in("DC", "EC", "FX", "HX", "NCC") || s.in("M", "ND") && s.version >= 2 ||
		s.in("NC") && s.version >= 4 || s.in("L") && s.version >= 4
	return !onlyLater
}

// Generation2 reports whether the size is known to boot second-generation (UEFI) images.
func (s Size) Generation2() bool {
	return !s.Generation1() || s.version >= 5 || s.in("B") ||
		s.PremiumDisks() && s.version >= 2 && (s.version > 2 || !s.in("NV"))
}

// AcceleratedNetworking reports whether the size is known to support it. Azure
// refuses it on other sizes, and merely runs slower without it, so doubt means no.
func (s Size) AcceleratedNetworking() bool {
	switch {
	case s.in("D", "DS") && s.version == 2:
		return s.number >= 2
	case s.in("D", "E", "F", "L") && s.version >= 2:
		return s.number >= 4 || s.version >= 5 && s.number >= 2
	}
	return false
}

// NoAcceleratedNetworking reports whether the size is known to lack it.
func (s Size) NoAcceleratedNetworking() bool {
	return s.in("A") || s.in("D", "DS", "G", "GS") && s.version == 1 || s.in("B") && s.version == 1 && s.number < 12
}

// Generation1Only reports whether the size is known not to boot second-generation images.
func (s Size) Generation1Only() bool {
	return s.in("A") || s.in("D", "E", "F", "G", "NC", "NV") && !s.PremiumDisks() && s.version <= 3
}
