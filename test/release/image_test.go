//go:build linux

package release

import (
	"bytes"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	specs "github.com/opencontainers/runtime-spec/specs-go"

	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
)

// checkImage reads an image as an OCI layout and as Docker's archive, and unpacks it.
func checkImage(t *testing.T, dist, arch string) (root string, config v1.Config) {
	t.Helper()
	archive, dir, root := filepath.Join(dist, "keelson_"+number+"_linux_"+arch+".oci.tar"), t.TempDir(), t.TempDir()
	run(t, dir, "tar", "-xf", archive)
	index := fixture.Must(layout.ImageIndexFromPath(dir))
	must(t, validate.Index(index))
	image := fixture.Must(index.Image(fixture.Must(index.IndexManifest()).Manifests[0].Digest))
	open := func() (io.ReadCloser, error) { return os.Open(archive) }
	if tags := fixture.Must(tarball.LoadManifest(open))[0].RepoTags; tags[0] != "keelson:"+tag {
		t.Errorf("Docker would name it %q", tags)
	}
	if fixture.Must(fixture.Must(tarball.Image(open, nil)).ConfigName()) != fixture.Must(image.ConfigName()) {
		t.Error("Docker would load another image")
	}
	for _, layer := range fixture.Must(image.Manifest()).Layers {
		run(t, root, "tar", "-xpf", filepath.Join(dir, "blobs/sha256", layer.Digest.Hex))
	}
	file := fixture.Must(image.ConfigFile())
	if file.Architecture != arch || fmt.Sprint(file.Created.Unix()) != committed {
		t.Errorf("it is for %s, from %s", file.Architecture, file.Created)
	}
	for _, name := range []string{"keelson", "agent"} {
		checkPlatform(t, filepath.Join(root, "usr/bin", name), "linux", arch)
	}
	authorities := read(t, root, "etc/ssl/certs/ca-certificates.crt")
	if !x509.NewCertPool().AppendCertsFromPEM(authorities) || bytes.Count(authorities, []byte("BEGIN")) < 50 {
		t.Error("it lacks the public authorities")
	}
	return root, file.Config
}

// runImage generates and plans in the image: with a read-only root, no capability and no
// network, as its own user and as one that it does not know.
func runImage(t *testing.T, dist string) {
	root, config := checkImage(t, dist, runtime.GOARCH)
	labtest.NeedRoot(t)
	must(t, os.Chmod(root, 0o755))
	runc, err := fixture.Must(lab.Store(t.Output())).Runc(t.Context())
	must(t, err)

	var own specs.User
	if _, err := fmt.Sscanf(config.User, "%d:%d", &own.UID, &own.GID); err != nil || own.UID == 0 || own.GID == 0 {
		t.Fatalf("its user is %q", config.User)
	}
	for _, user := range []specs.User{own, {UID: 12345, GID: 12345}} {
		work, model := t.TempDir(), filepath.Join(t.TempDir(), "model.json")
		must(t, os.Chown(work, int(user.UID), int(user.GID)))
		must(t, os.WriteFile(model, read(t, root, "usr/share/keelson/examples/minimal.json"), 0o644))
		must(t, os.Chmod(model, 0o644))
		inside := func(args ...string) string {
			t.Helper()
			bundle := t.TempDir()
			must(t, os.WriteFile(filepath.Join(bundle, "config.json"), fixture.Must(json.Marshal(specs.Spec{
				Version: "1.0.2", Hostname: "3f2a9c1b7d04", Root: &specs.Root{Path: root, Readonly: true},
				Process: &specs.Process{
					User: user, Args: args, Env: config.Env, Cwd: config.WorkingDir, NoNewPrivileges: true, Capabilities: &specs.LinuxCapabilities{},
				},
				Mounts: []specs.Mount{
					{Destination: "/proc", Type: "proc", Source: "proc"},
					{Destination: "/dev", Type: "tmpfs", Source: "tmpfs", Options: []string{"mode=755"}},
					{Destination: config.WorkingDir, Source: work, Options: []string{"bind"}},
					{Destination: "/model.json", Source: model, Options: []string{"bind", "ro"}},
				},
				Linux: &specs.Linux{Namespaces: []specs.LinuxNamespace{
					{Type: specs.PIDNamespace}, {Type: specs.MountNamespace}, {Type: specs.NetworkNamespace}, {Type: specs.UTSNamespace}, {Type: specs.IPCNamespace},
				}},
			})), 0o644))
			return run(t, bundle, runc, "--root", filepath.Join(bundle, "state"), "run", "keelson-"+rand.Text())
		}

		if help := inside(config.Cmd...); !strings.Contains(help, "generate") {
			t.Errorf("without a command it says %s", help)
		}
		inside(append([]string{"keelson"}, generateArgs("/model.json")...)...)
		folder := filepath.Join(work, "_output/minimal")
		checkDeployment(t, folder, dist)
		if owner := fixture.Must(os.Stat(folder)).Sys().(*syscall.Stat_t).Uid; owner != user.UID {
			t.Errorf("user %d has written the folder, want %d", owner, user.UID)
		}
		dryRun := inside("agent", "provision", "--config", "_output/minimal/nodes/master.yaml", "--dry-run")
		for _, want := range []string{"/etc/kubernetes/manifests/kube-apiserver.yaml", "--etcd-servers=", "/etc/systemd/system/etcd.service"} {
			if !strings.Contains(dryRun, want) || strings.Contains(dryRun, "PRIVATE KEY") {
				t.Fatalf("want a dry run with %s and no key:\n%s", want, dryRun)
			}
		}
		lines := strings.Split(strings.TrimSpace(dryRun), "\n")
		t.Logf("user %d got %d lines, which end: %s", user.UID, len(lines), lines[len(lines)-1])
		inside("agent", "provision", "--config", "_output/minimal/nodes/master.yaml", "--root", "master")
		read(t, work, "master/etc/kubernetes/manifests/kube-apiserver.yaml")
	}
}
