package apimodel

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"go.yaml.in/yaml/v3"

	"keelson/cmd/keelson/internal/document"
)

// Zones are availability zones. They read from 1, "1", "1,2" or a list.
type Zones []string

// UnmarshalYAML reads the zones for input.Binder.
func (z *Zones) UnmarshalYAML(n *yaml.Node) (err error) {
	*z, err = items(n, func(zone string) (string, error) { return zone, nil })
	return err
}

// Ranges are a network's ranges, one for each address family. They read from
// a list too, but are written as aks-engine did: one text with commas.
type Ranges []netip.Prefix

// UnmarshalYAML reads the ranges for input.Binder.
func (r *Ranges) UnmarshalYAML(n *yaml.Node) (err error) {
	*r, err = items(n, parseRange)
	return err
}

// MarshalText joins the ranges with commas.
func (r Ranges) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

func (r Ranges) String() string {
	texts := make([]string, len(r))
	for i, prefix := range r {
		texts[i] = prefix.String()
	}
	return strings.Join(texts, ",")
}

// SourceRanges are those who may connect. A bare address is a range of one.
type SourceRanges []netip.Prefix

// UnmarshalYAML reads the ranges for input.Binder.
func (r *SourceRanges) UnmarshalYAML(n *yaml.Node) (err error) {
	*r, err = items(n, func(text string) (netip.Prefix, error) {
		if address, err := netip.ParseAddr(text); err == nil {
			return address.Prefix(address.BitLen())
		}
		return parseRange(text)
	})
	return err
}

func parseRange(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	switch {
	case err != nil:
		return prefix, fmt.Errorf("expected a range such as 10.1.0.0/16, found %.60q", text)
	case prefix != prefix.Masked():
		return prefix, fmt.Errorf("%s is not the start of its range; did you mean %s?", prefix, prefix.Masked())
	}
	return prefix, nil
}

// items reads a list that may also be written as one value, or as one text with commas.
func items[T any](n *yaml.Node, parse func(string) (T, error)) ([]T, error) {
	nodes := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		nodes = n.Content
	}
	var list []T
	for _, node := range nodes {
		// A blank is not skipped: an allow-list that ends up empty admits everyone.
		if node.Kind != yaml.ScalarNode || node.Tag == "!!null" {
			return nil, errors.New("expected a value, or a list of values without blanks")
		}
		for text := range strings.SplitSeq(node.Value, ",") {
			item, err := parse(strings.TrimSpace(text))
			if err != nil {
				return nil, err
			}
			if list = append(list, item); len(list) > document.MaxItems {
				return nil, fmt.Errorf("holds more than the limit of %d items", document.MaxItems)
			}
		}
	}
	return list, nil
}
