//go:build linux

// Package machine plays virtual machines: runc containers whose first process
// is systemd, with an overlay for the OS disk and loop devices for data disks.
//
// It is meant to run in mount and pid namespaces of its own, which take any
// machine that is left with them.
package machine

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"keelson/test/lab/command"
	"keelson/test/lab/layout"
)

// An Image is what a new OS disk is made from.
type Image struct {
	// Runc is the program that runs the machine.
	Runc string
	// Root is the operating system.
	Root string
	// Programs are files of this machine to copy, by their path on the host.
	Programs map[string]string
	// Containerd, if set, is the content of /var/lib/containerd.
	Containerd string
	// Downloads are files for the agent's cache, by SHA-256.
	Downloads map[string]string
	// Custom lies over Root, and Files over that.
	Custom Custom
	Files  []layout.File
}

// Surroundings are what the lab gives to every machine.
type Surroundings struct {
	// Dir holds the machines' disks.
	Dir string
	// Authority is a certificate for the trust store, in PEM.
	Authority []byte
	// ResolvConf is the content of /etc/resolv.conf.
	ResolvConf []byte
	// Attach connects the network namespace of a process that is about to boot.
	Attach func(m layout.Machine, pid int) error
}

// A Machine is one host.
type Machine struct {
	layout.Machine
	image  Image
	around Surroundings

	mu    sync.Mutex // held while the machine is stopped or booting
	disks []*disk
}

// Start makes a machine and boots it.
func Start(spec layout.Machine, image Image, around Surroundings) (*Machine, error) {
	m := &Machine{Machine: spec, image: image, around: around}
	// runc leaves the machine's first process an orphan, and watch must be its parent.
	adopt := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	err := errors.Join(adopt, m.newOSDisk(), m.newDataDisks(true))
	if err == nil {
		err = m.boot()
	}
	if err != nil {
		return nil, errors.Join(err, m.Remove())
	}
	return m, nil
}

// Loss says what a restart costs a machine, beyond its memory and /run.
type Loss int

// The losses.
const (
	Nothing Loss = iota
	OSDisk
	AllDisks
)

// Restart cuts the power and boots the machine again.
func (m *Machine) Restart(loss Loss) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.powerOff(); err != nil {
		return err
	}
	if loss >= OSDisk {
		if err := m.newOSDisk(); err != nil {
			return err
		}
	}
	if loss >= AllDisks {
		if err := m.newDataDisks(false); err != nil {
			return err
		}
	}
	return m.boot()
}

// Update replaces what the machine's next boot and next OS disk are made from, but for its own programs.
func (m *Machine) Update(spec layout.Machine, image Image) {
	m.mu.Lock()
	defer m.mu.Unlock()
	image.Programs = m.image.Programs
	m.Machine, m.image = spec, image
}

// Remove cuts the power and destroys the disks.
func (m *Machine) Remove() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return errors.Join(m.powerOff(), m.removeOSDisk(), m.removeDataDisks(), os.RemoveAll(m.path()))
}

func (m *Machine) powerOff() error {
	done := make(chan error, 1)
	go func() { done <- command.Run(m.runc(context.Background(), "delete", "--force", m.Name)) }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(250 * time.Millisecond):
			thaw(cgroupName + "/" + m.Name)
		}
	}
}

// ExecArgs returns the command line that, with a command after it, runs that
// command on the machine. It works in this process's namespaces only.
func (m *Machine) ExecArgs(terminal bool) []string {
	return m.runc(context.Background(), "exec", "--tty="+strconv.FormatBool(terminal), m.Name).Args
}

// ContainerdDir is where the machine's /var/lib/containerd is kept.
func (m *Machine) ContainerdDir() string { return m.path("os", "containerd") }

func (m *Machine) path(elements ...string) string {
	return filepath.Join(m.around.Dir, "hosts", m.Name, filepath.Join(elements...))
}

func (m *Machine) runc(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, m.image.Runc, append([]string{"--root", filepath.Join(m.around.Dir, "runc")}, args...)...)
}

func (m *Machine) boot() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	if err := m.powerOn(ctx); err != nil {
		console, _ := os.ReadFile(m.path("console"))
		return fmt.Errorf("%s did not boot: %w\n%s", m.Name, err, command.Tail(string(console)))
	}
	return nil
}

func (m *Machine) powerOn(ctx context.Context) error {
	if err := m.writeSpec(ctx); err != nil {
		return err
	}
	for _, d := range m.disks {
		if err := d.linkLabel(); err != nil {
			return err
		}
	}
	console, err := os.Create(m.path("console"))
	if err != nil {
		return err
	}
	defer console.Close()
	create := m.runc(ctx, "create", "--bundle", m.path(), "--pid-file", m.path("pid"), m.Name)
	create.Stdout, create.Stderr = console, console
	if err := create.Run(); err != nil {
		return err
	}
	text, err := os.ReadFile(m.path("pid"))
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(string(text))
	if err != nil {
		return err
	}
	go m.watch(pid)
	favour()
	if err := m.around.Attach(m.Machine, pid); err != nil {
		return err
	}
	if err := command.Run(m.runc(ctx, "start", m.Name)); err != nil {
		return err
	}
	return m.awaitSystemd(ctx, pid)
}

// watch reaps the machine's first process. The kernel ends it with SIGHUP when
// the machine asks for a reboot.
func (m *Machine) watch(pid int) {
	process, _ := os.FindProcess(pid) // never fails on Linux
	state, err := process.Wait()
	if err == nil && state.Sys().(syscall.WaitStatus).Signal() == syscall.SIGHUP {
		err = m.Restart(Nothing)
	}
	if err != nil {
		log.Print(err)
	}
}

// awaitSystemd waits until the system is up as far as Azure's extension would
// find it. It does not wait for a node's own units, which may never start.
func (m *Machine) awaitSystemd(ctx context.Context, pid int) error {
	root := fmt.Sprintf("/proc/%d/root", pid)
	for {
		if _, err := os.Stat(root); err != nil {
			return errors.New("its first process ended")
		}
		if _, err := os.Stat(root + "/run/dbus/system_bus_socket"); err == nil {
			state, _ := command.Output(m.runc(ctx, "exec", m.Name, "systemctl", "is-active", "dbus.service"))
			if strings.TrimSpace(state) == "active" {
				return nil
			}
		}
		select {
		case <-ctx.Done():
			return errors.New("systemd did not get as far as D-Bus")
		case <-time.After(20 * time.Millisecond):
		}
	}
}
