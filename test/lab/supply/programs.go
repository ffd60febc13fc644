//go:build linux

package supply

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"keelson/test/lab/cache"
	"keelson/test/lab/command"
)

var (
	kubernetesPrograms = []string{"kubelet", "kubectl", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"}
	cniPrograms        = []string{"bridge", "host-local", "loopback", "portmap"}
	containerdPrograms = []string{"containerd", "containerd-shim-runc-v2", "ctr"}
	etcdPrograms       = []string{"etcd", "etcdctl", "etcdutl"}
)

// A toolchain is a way to compile.
type toolchain struct {
	flags []string
	cgo   bool
}

var (
	// The tags drop containerd's snapshotters that need C libraries.
	pureGo = toolchain{flags: []string{"-ldflags=-s", "-tags=no_btrfs,no_devmapper,no_zfs"}}
	// runc is static, as its publisher's is, so that it runs here and on hosts alike.
	staticC = toolchain{flags: []string{"-ldflags=-s -extldflags=-static", "-tags=seccomp,urfave_cli_no_docs,netgo,osusergo"}, cgo: true}
)

// programs are the folders that hold each project's programs.
type programs struct {
	kubernetes, runc, cni, containerd, etcd, coredns string
}

func (s Store) programs(ctx context.Context, version string) (programs, error) {
	var failed error
	fetch := func(p prebuilt) (dir string) {
		if failed == nil {
			dir, failed = s.fetch(ctx, p)
		}
		return dir
	}
	compile := func(module string, with toolchain, packages map[string]string) (dir string) {
		if failed == nil {
			dir, failed = s.compile(ctx, module, with, packages)
		}
		return dir
	}

	var kubernetes []published
	for _, name := range kubernetesPrograms {
		kubernetes = append(kubernetes, kubernetesProgram(name, version))
	}
	containerd := map[string]string{}
	for _, name := range containerdPrograms {
		containerd[name] = "github.com/containerd/containerd/v2/cmd/" + name
	}
	const plugins = "github.com/containernetworking/plugins/plugins/"
	p := programs{
		kubernetes: fetch(prebuilt{
			name: "kubernetes-" + version, programs: kubernetesPrograms, published: kubernetes,
			conda: []string{"kubernetes-server=" + version, "kubernetes-client=" + version},
		}),
		runc: compile("runc", staticC, map[string]string{"runc": "github.com/opencontainers/runc"}),
		cni: compile("cni", pureGo, map[string]string{
			"bridge": plugins + "main/bridge", "host-local": plugins + "ipam/host-local",
			"loopback": plugins + "main/loopback", "portmap": plugins + "meta/portmap",
		}),
		containerd: compile("containerd", pureGo, containerd),
		etcd: compile("etcd", pureGo, map[string]string{
			"etcd": "go.etcd.io/etcd/server/v3", "etcdctl": "go.etcd.io/etcd/etcdctl/v3", "etcdutl": "go.etcd.io/etcd/etcdutl/v3",
		}),
		coredns: compile("coredns", pureGo, map[string]string{"coredns": "."}),
	}
	return p, failed
}

// compile builds packages of one of the modules, by the name of their program.
func (s Store) compile(ctx context.Context, module string, with toolchain, packages map[string]string) (string, error) {
	source := filepath.Join(s.Modules, module)
	flags := slices.Concat([]string{"build", "-buildvcs=false"}, with.flags)
	recipe := []string{fmt.Sprint(flags, packages)}
	files, err := os.ReadDir(source)
	if err != nil {
		return "", err
	}
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(source, file.Name()))
		if err != nil {
			return "", err
		}
		recipe = append(recipe, string(content))
	}
	return s.Cache.Get(cache.Entry{
		Name: module, Doing: "compiling " + module + ", which can take a minute or two", Recipe: recipe,
		Make: func(dir string) error {
			cgo := "CGO_ENABLED=0"
			if with.cgo {
				if err := s.installCompiler(ctx); err != nil {
					return err
				}
				cgo = "CGO_ENABLED=1"
			}
			for name, pkg := range packages {
				cmd := exec.CommandContext(ctx, "go", slices.Concat(flags, []string{"-o", filepath.Join(dir, name), pkg})...)
				cmd.Dir, cmd.Env = source, append(os.Environ(), cgo, "GOWORK=off")
				if err := command.Run(cmd); err != nil {
					return err
				}
			}
			return nil
		},
	})
}

// prebuilt is a set of programs that conda-forge and their publisher both offer.
type prebuilt struct {
	name      string
	programs  []string
	conda     []string
	published []published
}

func (s Store) fetch(ctx context.Context, p prebuilt) (string, error) {
	entry := cache.Entry{
		Name: p.name, Doing: "downloading " + p.name + " from its publisher", Recipe: []string{fmt.Sprint(p)},
		Make: func(dir string) error { return s.fromPublisher(ctx, p.published, dir) },
	}
	// conda-forge has these packages for amd64 only.
	if _, err := exec.LookPath("micromamba"); err == nil && runtime.GOARCH == "amd64" {
		entry.Doing = "downloading " + p.name + " from conda-forge"
		entry.Make = func(dir string) error { return fromConda(ctx, p, dir) }
	}
	return s.Cache.Get(entry)
}

func fromConda(ctx context.Context, p prebuilt, dir string) error {
	prefix := filepath.Join(filepath.Dir(dir), "conda")
	args := []string{"create", "--yes", "--quiet", "--always-copy", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	if err := command.Run(exec.CommandContext(ctx, "micromamba", append(args, p.conda...)...)); err != nil {
		return err
	}
	var errs []error
	for _, name := range p.programs {
		errs = append(errs, os.Rename(filepath.Join(prefix, "bin", name), filepath.Join(dir, name)))
	}
	return errors.Join(append(errs, os.RemoveAll(prefix))...)
}
