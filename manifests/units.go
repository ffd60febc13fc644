package manifests

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
)

// The units that a node runs.
const (
	ContainerdUnit = "containerd.service"
	KubeletUnit    = "kubelet.service"
	EtcdUnit       = "etcd.service"
	NetworkUnit    = "keelson-network.service"
	EtcdMountUnit  = "var-lib-etcddisk.mount"
)

// section is a unit's section, from lines of Key=value.
func section(name string, lines ...string) *unit.UnitSection {
	s := &unit.UnitSection{Section: name}
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "=")
		s.Entries = append(s.Entries, &unit.UnitEntry{Name: key, Value: value})
	}
	return s
}

func unitFile(sections ...*unit.UnitSection) []byte {
	return onDemand(append(sections, section("Install", "WantedBy=multi-user.target"))...)
}

// onDemand is a unit that a socket or a timer starts.
func onDemand(sections ...*unit.UnitSection) []byte {
	return append([]byte(Header), must(io.ReadAll(unit.SerializeSections(sections)))...)
}

// daemon is a service that systemd never gives up on.
func daemon(kind string, about, service []string) []byte {
	return unitFile(
		section("Unit", slices.Concat(about, []string{"StartLimitIntervalSec=0"})...),
		section("Service", slices.Concat([]string{"Type=" + kind, "Restart=always", "RestartSec=2"}, service)...))
}

var (
	plainWord = regexp.MustCompile(`^[\w@+=:,./-]+$`)
	escapes   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `%%`, `$`, `$$`)
)

// execStart puts each argument on a line of its own, so that diffs are short, and
// quotes it so that systemd expands nothing in it.
func execStart(program string, args []string) string {
	words := []string{"ExecStart=" + program}
	for _, arg := range args {
		if !plainWord.MatchString(arg) {
			arg = `"` + escapes.Replace(arg) + `"`
		}
		words = append(words, arg)
	}
	return strings.Join(words, " \\\n  ")
}
