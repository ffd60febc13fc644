//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"keelson/agent/config"
	"keelson/agent/etcd"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/certs"
	"keelson/manifests"
	"keelson/test/fixture"
)

// These tests run the command beneath --root. Those that start things are in test/e2e.

func run(args []string, stdout, stderr io.Writer) int {
	s := newSession(stdout, stderr)
	return s.run(context.Background(), s.rootCommand(), args)
}

func save(t *testing.T, file string, content []byte) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func arguments(t *testing.T, root string, n *config.Node, more ...string) []string {
	args := append([]string{"provision", "--root", root}, more...)
	if n != nil {
		args = append(args, "--config", save(t, filepath.Join(t.TempDir(), "node.yaml"), n.Marshal()))
	}
	return args
}

func result(t *testing.T, args []string) plan.Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code := run(append(args, "--output", "json"), &stdout, &stderr)
	var r plan.Result
	if err := json.Unmarshal(stdout.Bytes(), &r); err != nil || code != r.ExitCode || stderr.Len() > 0 || (code == 0) != (r.Failure == nil) {
		t.Fatalf("exit %d, %v:\n%s%s", code, err, &stdout, &stderr)
	}
	return r
}

func changed(t *testing.T, args []string) (names []string) {
	t.Helper()
	r := result(t, args)
	for _, step := range r.Steps {
		for _, resource := range step.Resources {
			if resource.Status == plan.Changed {
				names = append(names, filepath.Base(resource.Name))
			}
		}
	}
	if r.Failure != nil || r.Changed != len(names) {
		t.Fatalf("changed: %d for %v, failure: %+v", r.Changed, names, r.Failure)
	}
	return names
}

func files(root string) (names []string) {
	_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, _ error) error {
		if entry.Type().IsRegular() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func TestEachRunChangesOnlyWhatDiffers(t *testing.T) {
	root, n := t.TempDir(), fixture.Master()
	want := func(args []string, names ...string) {
		t.Helper()
		// A dry run foretells exactly what the run then does.
		for _, got := range [][]string{changed(t, append(args, "--dry-run")), changed(t, args)} {
			if !slices.Equal(got, names) {
				t.Errorf("changed %v, want %v", got, names)
			}
		}
	}
	first := arguments(t, root, n, "--node-name", "K8S-Master-00000B", "--node-ip", "10.1.2.3")
	want(first, changed(t, append(first, "--dry-run"))...)
	want(arguments(t, root, nil)) // from the kept config, name and address
	if unit := fixture.Must(os.ReadFile(root + "/etc/systemd/system/kubelet.service")); !bytes.Contains(unit, []byte("override=k8s-master-00000b ")) {
		t.Errorf("the node's name is not in %s", unit)
	}

	n.ControlPlane.Names = append(n.ControlPlane.Names, "new.example.test")
	want(arguments(t, root, n), "node.yaml", "apiserver.crt", "kube-apiserver.yaml", "admit.json")

	n.ControlPlane.FrontProxyCA = fixture.Authority(certs.FrontProxyCA)
	want(arguments(t, root, n), "node.yaml", "proxy-ca.crt", "proxy.crt", "kube-apiserver.yaml")

	if err := os.Remove(root + manifests.KeyFile(certs.Scheduler)); err != nil {
		t.Fatal(err)
	}
	want(arguments(t, root, n), "scheduler.crt", "kube-scheduler.yaml")
}

func TestNoSecretIsShownLoggedOrLeftReadable(t *testing.T) {
	master := fixture.Master()
	master.Files = []config.File{{Path: "/etc/extra", Content: "planted in a file"}}
	cp := master.ControlPlane
	secrets := []string{"planted", "PRIVATE KEY"}
	for _, key := range []config.Secret{cp.CAKey, cp.EtcdCA.Key, cp.FrontProxyCA.Key, cp.ServiceAccountKey} {
		secrets = append(secrets, strings.Split(key.Reveal(), "\n")[1])
	}
	for _, n := range []*config.Node{master, fixture.Worker()} {
		root := t.TempDir()
		var shown bytes.Buffer
		for _, flags := range [][]string{{"--dry-run"}, {"--dry-run", "--output=json"}, {}} {
			if code := run(arguments(t, root, n, flags...), &shown, &shown); code != 0 {
				t.Fatalf("exit %d: %s", code, &shown)
			}
			if len(flags) > 0 && files(root) != nil {
				t.Errorf("a dry run wrote %v", files(root))
			}
		}
		for _, name := range files(root) {
			if fixture.Must(os.Stat(name)).Mode().Perm() != 0o600 || strings.HasSuffix(name, logFile) {
				shown.Write(fixture.Must(os.ReadFile(name)))
			}
		}
		for _, secret := range secrets {
			if strings.Contains(shown.String(), secret) {
				t.Errorf("%s: %q is exposed", n.Role, secret)
			}
		}
		if !strings.Contains(shown.String(), "+ExecStart=/usr/local/bin/kubelet") {
			t.Error("the dry run shows no diff of the kubelet's unit")
		}
	}
}

func TestAnInvalidConfigListsEveryProblemAndChangesNothing(t *testing.T) {
	root, n := t.TempDir(), fixture.Master()
	n.Network.PodCIDRs = nil
	n.ControlPlane.CAKey = "not a key"
	n.Kubelet.Flags = config.Flags{"--image-credential-provider-config": "/etc/nowhere.yaml", "--anonymous-auth": "true"}
	file := save(t, filepath.Join(t.TempDir(), "node.yaml"), append(n.Marshal(), "sysctl: {}\n"...))

	r := result(t, arguments(t, root, nil, "--config", file))
	if r.ExitCode != 2 || r.Failure.ID != "config-invalid" || len(fixture.Must(os.ReadDir(root))) > 0 {
		t.Fatalf("got %+v, and %v", r.Failure, files(root))
	}
	var paths []string
	for line := range strings.Lines(r.Failure.Evidence) {
		paths = append(paths, strings.TrimSuffix(strings.Fields(line)[0], ":"))
	}
	want := []string{"sysctl", "network.podCIDRs", "controlPlane.caKey", "kubelet.flags.--anonymous-auth", "kubelet.flags.--image-credential-provider-config"}
	if !slices.Equal(paths, want) {
		t.Errorf("got\n%s\nwant problems at %v", r.Failure.Evidence, want)
	}
}

func TestAHostThatIsTakenIsLeftUntouched(t *testing.T) {
	other := fixture.Authority(certs.ClusterCA).Certificate
	for want, existing := range map[string]map[string]string{
		"aks-engine":     {"/opt/azure/containers/provision.complete": ""},
		"kubeadm":        {"/etc/kubernetes/kubelet.conf": ""},
		"it is a worker": {manifests.BootstrapTokenFile: ""},
		"is another":     {etcd.LogFolder + "/0.wal": "", manifests.ClusterCAFile: other},
	} {
		root := t.TempDir()
		for name, content := range existing {
			save(t, root+name, []byte(content))
		}
		r := result(t, arguments(t, root, fixture.Master()))
		if r.ExitCode != 2 || r.Failure.ID != "host-taken" || !strings.Contains(r.Failure.Evidence, want) || len(files(root)) != len(existing) {
			t.Errorf("got %+v and %v, want %q", r.Failure, files(root), want)
		}
	}
}

func TestRunsExcludeEachOther(t *testing.T) {
	root := t.TempDir()
	lock := flock.New(save(t, root+resource.RunLock, nil))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	r := result(t, arguments(t, root, fixture.Worker(), "--timeout=200ms"))
	if r.Failure == nil || r.Failure.ID != "locked" || !slices.Equal(files(root), []string{root + resource.RunLock, root + resource.RunLock + ".queue"}) {
		t.Errorf("got %+v and %v", r.Failure, files(root))
	}
}

func TestBadUsageExitsTwo(t *testing.T) {
	root := t.TempDir()
	for want, args := range map[string][]string{
		"unknown command":       {"provison"},
		"unknown flag":          arguments(t, root, nil, "--dryrun"),
		"--root is empty":       arguments(t, "", fixture.Worker(), "--dry-run"),
		"give one with":         arguments(t, root, nil),
		"no such file":          arguments(t, root, nil, "--config", root+"/none"),
		"--node-ip":             arguments(t, root, fixture.Worker(), "--node-ip", "10.0.0.300"),
		"other nodes can reach": arguments(t, root, fixture.Worker(), "--node-ip", "127.0.0.1"),
		"address family":        arguments(t, root, fixture.Worker(), "--node-ip", "fc00::1"),
		"not a valid node name": arguments(t, root, fixture.Worker(), "--node-name", "a_b"),
		"more than zero":        arguments(t, root, fixture.Worker(), "--timeout", "0s"),
	} {
		if r := result(t, args); r.ExitCode != 2 || !strings.Contains(r.Failure.Evidence, want) {
			t.Errorf("%v: got %+v, want %q", args, r.Failure, want)
		}
	}
}
