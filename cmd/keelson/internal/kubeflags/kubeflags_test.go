package kubeflags

import (
	"regexp"
	"testing"
)

func TestLookup(t *testing.T) {
	for _, c := range []struct {
		section, name, release string
		want                   Status
	}{
		{"kubelet", "--max-pods", "1.33", Accepted},
		{"kubelet", "--cloud-config", "1.33", Accepted},
		{"kubelet", "--cloud-config", "1.34", Refused},
		{"kubelet", "--pod-infra-container-image", "1.35", Refused},
		{"kubelet", "--keep-terminated-pod-volumes", "1.40", Refused},
		{"kubelet", "--max-pod", "1.34", Refused},
		{"kubelet", "--from-the-future", "1.35", Unchecked},
		{"kube-apiserver", "--apiserver-count", "1.34", Accepted}, // hidden from --help
		{Gates, "ExecProbeTimeout", "1.34", Accepted},
		{Gates, "ExecProbeTimeout", "1.35", LockedTrue},
		{Gates, "Nonsense", "1.37", Refused},
		{Gates, "Nonsense", "1.38", Unchecked},
		{Admission, "PodSecurityPolicy", "1.38", Refused},
	} {
		if got := Lookup(c.section, c.name, c.release); got != c.want {
			t.Errorf("Lookup(%s, %s, %s) = %c, want %c", c.section, c.name, c.release, got, c.want)
		}
	}
}

func TestEveryRowHasAColumnForEachRelease(t *testing.T) {
	marks := regexp.MustCompile(`^[-+tf]+$`)
	for section, rows := range table() {
		for name, columns := range rows {
			if len(columns) != lastMinor-firstMinor+1 || !marks.MatchString(columns) {
				t.Errorf("%s %s has the columns %q", section, name, columns)
			}
		}
	}
}
