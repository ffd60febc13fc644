//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"keelson/test/lab/cache"
	"keelson/test/lab/layout"
	"keelson/test/lab/resident"
	"keelson/test/lab/supply"
	"keelson/test/lab/web"
)

const (
	// ConfigPath is where Boot puts each host's node config.
	ConfigPath = layout.ConfigPath
	// Busybox is an image for test pods.
	Busybox = supply.Busybox
	// Mirror holds https://HOST/PATH at Mirror/HOST/PATH, and mirrors every registry.
	Mirror = resident.Mirror
)

// ErrNotRoot says that this process cannot run a lab.
var ErrNotRoot = errors.New("the lab needs root: it makes namespaces, mounts and loop devices")

// Options are the settings of a new lab.
type Options struct {
	// Agent is the program that hosts get.
	Agent string
	// Progress receives the lab's messages and the agents' lines.
	Progress io.Writer
	// Folder, if set, is the generated folder that the lab is for. Such a lab
	// can be ended by Down, and replaces an earlier one for the same folder.
	Folder string
	// RealCloudProvider runs cloud-provider-azure's own programs in place of their
	// stand-ins. Such a lab refuses a folder whose configs lack azure.noMetadata.
	RealCloudProvider bool
	// ProvisionTimeout, if set, ends a Provision sooner than the agents would.
	ProvisionTimeout time.Duration
}

// A Lab is a network, its servers and its hosts.
type Lab struct {
	client   *resident.Client
	progress io.Writer

	// The rest is known only to the process that started the lab.
	process          *resident.Process
	agent            string
	provisionTimeout time.Duration
	// folder is the last one that was booted or deployed, and light says which.
	folder *layout.Folder
	light  bool
	// served has the digest of every download, by URL.
	served map[string]string
}

// Start waits until no other lab is up, and starts one with no hosts. The lab
// ends with this process, however that ends, unless it is released.
func Start(ctx context.Context, o Options) (*Lab, error) {
	home, err := prerequisites()
	if err != nil {
		return nil, err
	}
	// Loading it changes how every bridge of this machine filters, which is its owner's call.
	if _, err := os.Stat("/proc/sys/net/bridge"); err != nil {
		return nil, errors.New("pods need the kernel module br_netfilter, and the lab leaves this machine's kernel alone: run `modprobe br_netfilter` first")
	}
	store, err := Store(o.Progress)
	if err != nil {
		return nil, err
	}
	l := &Lab{progress: &lockedWriter{w: o.Progress}, agent: o.Agent, provisionTimeout: o.ProvisionTimeout}
	settings := resident.Settings{
		Dir: stateDir(home), Folder: o.Folder, RealProvider: o.RealCloudProvider,
		Store: store.Cache.Dir, Modules: store.Modules,
	}
	if err := l.replace(ctx, o.Folder); err != nil {
		return nil, err
	}
	if l.process, err = resident.Launch(ctx, settings, l.progress); err != nil {
		return nil, err
	}
	if l.client, err = resident.Connect(ctx); err != nil {
		return nil, errors.Join(err, l.process.Stop())
	}
	// Now, before a test has told the servers to misbehave.
	if _, err := resident.Stock.Call(ctx, l.client, supply.DefaultKubernetes); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// prerequisites checks what the lab cannot get for itself, and returns its home.
func prerequisites() (string, error) {
	if os.Geteuid() != 0 {
		return "", ErrNotRoot
	}
	for program, source := range map[string]string{"nsenter": "util-linux", "unshare": "util-linux", "chroot": "coreutils"} {
		if _, err := exec.LookPath(program); err != nil {
			return "", fmt.Errorf("the lab needs %s on the PATH: install %s", program, source)
		}
	}
	return cache.Home()
}

// stateDir is beside the cache, so that hosts can have hard links into it.
func stateDir(home string) string { return filepath.Join(home, "running") }

// replace ends the lab of the same folder, if it is up.
func (l *Lab) replace(ctx context.Context, folder string) error {
	earlier, err := resident.Connect(ctx)
	if err != nil {
		return nil // none is up, or it is on its way down
	}
	defer earlier.Close()
	if folder == "" || earlier.Folder != folder {
		return nil
	}
	l.say("taking down the earlier lab of %s", folder)
	return Down(ctx)
}

// Attach reaches the lab that is up.
func Attach(ctx context.Context, progress io.Writer) (*Lab, error) {
	if _, err := prerequisites(); err != nil {
		return nil, err
	}
	client, err := resident.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &Lab{client: client, progress: &lockedWriter{w: progress}}, nil
}

// Down ends the lab that was released, if there is one, and removes what a lab
// that was killed has left.
func Down(ctx context.Context) error {
	home, err := prerequisites()
	if err != nil {
		return err
	}
	return resident.Down(ctx, stateDir(home))
}

// Release lets the lab outlive this process. Close then leaves it up.
func (l *Lab) Release() error {
	process := l.process
	l.process = nil
	return process.Release()
}

// Close ends a lab that this process started, and only leaves one that it attached to.
func (l *Lab) Close() error {
	_ = l.client.Close() // the resident may be gone already
	if process := l.process; process != nil {
		l.process = nil
		return process.Stop()
	}
	return nil
}

// Requests returns what the lab's servers have been asked, oldest first. A
// request's Client is the Outbound address of the host that made it or, at the
// metadata service, its own.
func (l *Lab) Requests(ctx context.Context) ([]web.Request, error) {
	return resident.GetRequests.Call(ctx, l.client, resident.None{})
}

// SetFault makes the lab's servers misbehave at a URL or, if that ends in a
// slash, at every URL that begins with it.
func (l *Lab) SetFault(ctx context.Context, url string, fault web.Fault) error {
	_, err := resident.SetFault.Call(ctx, l.client, resident.Fault{Pattern: url, Fault: fault})
	return err
}

func (l *Lab) say(format string, args ...any) {
	fmt.Fprintf(l.progress, "lab: "+format+"\n", args...)
}

// A lockedWriter keeps the lines of several hosts apart.
type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}
