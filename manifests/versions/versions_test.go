package versions

import (
	"strings"
	"testing"
)

func TestBuiltinTable(t *testing.T) {
	table := Builtin()
	for _, minor := range []string{"1.33", "1.34", "1.35", "1.36", "1.37"} {
		if e, ok := table.Find(minor); !ok || Minor(e.Kubernetes) != minor {
			t.Errorf("Find(%s) = %s", minor, e.Kubernetes)
		}
	}
	used := map[string]bool{}
	for i, e := range table {
		if i > 0 && Compare(table[i-1].Kubernetes, e.Kubernetes) >= 0 {
			t.Errorf("%s is out of order", e.Kubernetes)
		}
		if _, problems := table.Extend(File{[]Release{e.Release}}); problems != nil {
			t.Errorf("%s: %v", e.Kubernetes, problems)
		}
		for url := range e.Digests {
			used[url] = true
		}
	}
	if len(used) != len(digests) || !table.Default().Booted {
		t.Errorf("%d of %d digests belong to a release; the default is %+v", len(used), len(digests), table.Default())
	}
}

func TestResolve(t *testing.T) {
	saved := Release{Kubernetes: "1.34.1", Etcd: "3.6.0"}
	for _, c := range []struct {
		minor, exact string
		saved        Release
		want         string
	}{
		{want: "1.34.3"},
		{minor: "v1.33", want: "1.33.4"},
		{minor: "1.33", exact: "1.33.10", want: "1.33.10"},
		{minor: "1.33", exact: "1.34.3", want: "not a version of the release"},
		{minor: "1.3", want: "not a version that this Keelson knows"},
		{exact: "1.34.99", want: "--versions-file"},
		{minor: "1.34", exact: "1.34.1", saved: saved, want: "1.34.1 etcd 3.6.0"},
		{minor: "1.35", exact: "1.34.1", saved: saved, want: "1.35.12 etcd 3.6.17"},
		{minor: "1.34", exact: "1.35.0", saved: saved, want: "1.35.0"},
	} {
		r, err := Builtin().Resolve(c.minor, c.exact, c.saved)
		got := r.Kubernetes + " etcd " + r.Etcd
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || (err == nil) != strings.HasPrefix(c.want, "1.") {
			t.Errorf("Resolve(%q, %q, %q) = %s, want %s", c.minor, c.exact, c.saved.Kubernetes, got, c.want)
		}
	}
}

func TestAUsersFileAddsPatchesAndMinors(t *testing.T) {
	table, problems := Builtin().Extend(File{[]Release{{Kubernetes: "1.38.1"}, {Kubernetes: "v1.38.0", Etcd: "3.7.0"}, {Kubernetes: "1.34.9"}, {Kubernetes: "1.35.3"}}})
	if problems != nil {
		t.Fatal(problems)
	}
	for minor, want := range map[string]string{"1.34": "1.34.9 3.6.17", "1.35": "1.35.12 3.6.17", "1.38": "1.38.1 3.7.0"} {
		e, _ := table.Find(minor)
		if got := e.Kubernetes + " " + e.Etcd; got != want || e.Booted {
			t.Errorf("Find(%s) = %s, booted %t; want %s", minor, got, e.Booted, want)
		}
		for url := range e.Digests {
			if strings.Contains(url, "dl.k8s.io") {
				t.Errorf("%s inherits the digest of %s", e.Kubernetes, url)
			}
		}
	}
	if got := table.Default().Kubernetes; got != Builtin().Default().Kubernetes {
		t.Errorf("the default moved to %s, which no test has booted", got)
	}
}

func TestABadFileHasAllItsProblemsListed(t *testing.T) {
	_, problems := Builtin().Extend(File{[]Release{
		{Kubernetes: "1.38"}, {Kubernetes: "1.30.1"}, {Kubernetes: "1.38.0"},
		{Kubernetes: "1.38.0", Etcd: "new", Digests: map[string]string{"https://a/b": "abc"}},
	}})
	for _, want := range []string{"[0].kubernetes: must be an exact", "[1].kubernetes: 1.30.1 is older", "[3].etcd", "[3].digests", "listed twice"} {
		if !strings.Contains(problems.Error(), want) {
			t.Errorf("no %q in:\n%v", want, problems)
		}
	}
}

func TestCanFollow(t *testing.T) {
	for to, want := range map[string]bool{"1.34.3": false, "1.34.10": true, "1.35.0": true, "1.36.0": false, "1.33.9": false} {
		if CanFollow("1.34.3", to) != want {
			t.Errorf("CanFollow(1.34.3, %s) is not %t", to, want)
		}
	}
}
