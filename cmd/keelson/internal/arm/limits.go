package arm

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"keelson/agent/input"
	"keelson/cmd/keelson/internal/apimodel"
)

// ARM's documented limits.
const (
	mostFileBytes  = 4 << 20
	mostResources  = 800
	mostParameters = 256
)

// resourcesPerVM are its interface, itself and its extension.
const resourcesPerVM = 3

// About how long an expression's result is: a resource's id, in a group with a
// short name, or anything else but a script.
const (
	idSize    = 175
	valueSize = 40
)

const useScaleSets = "Scale sets take the same room whatever their count: set availabilityProfile to VirtualMachineScaleSets"

func (b *builder) checkLimits(template, parameters []byte) {
	if count := len(b.template.Resources); count > mostResources {
		b.problems = append(b.problems, b.tooManyResources(count))
	}
	if count := len(b.template.Parameters); count > mostParameters {
		b.problems.Add("properties", "the template would have %d parameters, but ARM allows %d; %d of them read Key Vault, so let hooks share their secrets", count, mostParameters, len(b.secretParameters))
	}
	if len(parameters) > mostFileBytes {
		b.problems.Add(apimodel.PoolsPath, "the parameters file would take %d bytes, but ARM allows %d. The largest node configs are those of %s. Fetch large files in a preProvision hook",
			len(parameters), mostFileBytes, b.largest(func(role apimodel.Role) int { return len(marshal(b.payloads[role.Name])) }))
	}
	b.expanded = evaluatedSize(template)
	for _, cost := range b.costs {
		b.expanded += cost
	}
	if b.expanded > mostFileBytes {
		b.problems.Add(apimodel.PoolsPath, "the template would take about %d bytes once expanded, but ARM allows %d. The largest parts are the addresses and scripts of %s. %s, or lower maxPods",
			b.expanded, mostFileBytes, b.largest(b.expandedSize), useScaleSets)
	}
}

// evaluatedSize estimates the length of JSON once its expressions are replaced by their results.
func evaluatedSize(text []byte) int {
	size := 0
	for {
		before, rest, found := bytes.Cut(text, []byte(`"[`))
		expression, after, closed := bytes.Cut(rest, []byte(`"`))
		if !found || !closed {
			return size + len(text)
		}
		switch function, _, isCall := bytes.Cut(expression, []byte("(")); {
		case !isCall || !bytes.HasSuffix(expression, []byte("]")):
			size += len(expression)
		case bytes.HasSuffix(function, []byte("esourceId")):
			size += idSize
		default:
			size += valueSize
		}
		size, text = size+len(before), after
	}
}

// expandedSize estimates the bytes of a role's scripts and addresses.
func (b *builder) expandedSize(role apimodel.Role) int {
	size := evaluatedSize(marshal(b.networkInterface(role)))
	if !role.ScaleSet() {
		size *= role.Count
	}
	return size + b.costs[role.Name]
}

// resourceCount returns how many resources a role's machines are.
func resourceCount(role apimodel.Role) int {
	if role.ScaleSet() {
		return 1
	}
	return resourcesPerVM*role.Count + 1
}

func (c cluster) tooManyResources(count int) input.Problem {
	return input.Problem{Path: apimodel.PoolsPath, Message: fmt.Sprintf(
		"the template would have at least %d resources, but ARM allows %d; each single VM takes %d. The most belong to %s. %s",
		count, mostResources, resourcesPerVM, c.largest(resourceCount), useScaleSets)}
}

// largest names the three roles that measure most, with their measures.
func (c cluster) largest(measure func(apimodel.Role) int) string {
	type measured struct {
		name string
		size int
	}
	var all []measured
	for _, role := range c.m.Roles() {
		all = append(all, measured{role.Name, measure(role)})
	}
	slices.SortStableFunc(all, func(a, b measured) int { return cmp.Compare(b.size, a.size) })
	var names []string
	for _, m := range all[:min(3, len(all))] {
		names = append(names, fmt.Sprintf("%s (%d)", m.name, m.size))
	}
	return strings.Join(names, ", ")
}
