// Package kubeflags knows which flags, feature gates and admission plugins each
// version of Kubernetes accepts. A component that is given any other does not start.
package kubeflags

import (
	_ "embed" // for the table
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// The sections that are not a component's flags.
const (
	Gates     = "gates"
	Admission = "admission"
)

// A Status is what one version makes of a name.
type Status byte

// The statuses. The first four are the table's own marks.
const (
	Accepted    Status = '+'
	Refused     Status = '-'
	LockedTrue  Status = 't'
	LockedFalse Status = 'f'
	// Unchecked is for a name that the table lacks, in a version that may have added it.
	Unchecked Status = '?'
)

const (
	firstMinor = 33
	// The last minor versions for which the table lists every flag, and everything else.
	lastWithAllFlags = 34
	lastMinor        = 37
)

//go:embed known.txt
var text string

// table maps a section and a name to the name's columns.
var table = sync.OnceValue(func() map[string]map[string]string {
	sections := map[string]map[string]string{}
	var section map[string]string
	for line := range strings.Lines(text) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			section = map[string]string{}
			sections[strings.Trim(line, "[]")] = section
		default:
			columns, name, _ := strings.Cut(line, " ")
			section[name] = columns
		}
	}
	return sections
})

// Lookup returns the status of a name in a release such as "1.34". The section
// is a component's name, Gates or Admission.
func Lookup(section, name, release string) Status {
	minor, _ := strconv.Atoi(strings.TrimPrefix(release, "1."))
	if columns, listed := table()[section][name]; listed {
		return Status(columns[min(max(minor, firstMinor), lastMinor)-firstMinor])
	}
	if minor > lastMinor || minor > lastWithAllFlags && section != Gates && section != Admission {
		return Unchecked
	}
	return Refused
}

// Listed reports whether any version has or had a name, which is then no misspelling.
func Listed(section, name string) bool { return table()[section][name] != "" }

// Names returns the names in a section that a release is known to have.
func Names(section, release string) []string {
	all := slices.Sorted(maps.Keys(table()[section]))
	return slices.DeleteFunc(all, func(name string) bool { return Lookup(section, name, release) == Refused })
}
