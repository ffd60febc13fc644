package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"keelson/agent/config"
	"keelson/test/lab"
	"keelson/test/lab/command"
	"keelson/test/lab/layout"
)

const kubernetesConfig = "orchestratorProfile.kubernetesConfig."

// A life times commands on one cluster, each on what the last has left. After its first error it does nothing.
type life struct {
	Live
	ctx        context.Context
	lab        *lab.Lab
	program    string
	scratch    string
	transcript io.Writer
	err        error
}

// benchLive runs the built keelson where an operator sits, against the lab's Azure, and then the agent on the nodes.
func benchLive(ctx context.Context, bin string, size Size, transcript io.Writer) (Live, error) {
	if os.Geteuid() != 0 {
		return Live{Skipped: lab.ErrNotRoot.Error()}, nil
	}
	if _, err := exec.LookPath("micromamba"); err != nil {
		return Live{Skipped: lab.ErrNoEngine.Error()}, nil
	}
	program, err := filepath.Abs(filepath.Join(bin, "keelson"))
	if err != nil {
		return Live{}, err
	}
	c := life{Live: Live{Size: size}, program: program, transcript: transcript}
	err = inEmptyLab(ctx, bin, time.Hour, func(ctx context.Context, l *lab.Lab, scratch string) error {
		c.ctx, c.lab, c.scratch = ctx, l, scratch
		for _, stage := range []func(){c.deploy, c.store, c.upgrade, c.scale, c.rotate, c.onNodes} {
			if stage(); c.err != nil {
				break
			}
		}
		return c.err
	})
	return c.Live, err
}

func (c *life) deploy() {
	settings := strings.Join([]string{
		"orchestratorProfile.orchestratorRelease=1.33", fmt.Sprint("masterProfile.count=", c.Masters), fmt.Sprint("agentPoolProfiles[0].count=", c.Workers),
		// deploy then makes a key, with which get-logs signs in.
		"linuxProfile.ssh.publicKeys[0].keyData=", kubernetesConfig + "sshAuthorizedIPRanges=" + layout.Operator.String(),
		// Its pods never start where the kernel has no SCSI, and an upgrade would wait two minutes for them.
		kubernetesConfig + "addons[0].name=" + config.DiskDriverAddon, kubernetesConfig + "addons[0].enabled=false",
	}, ",")
	c.operate("keelson deploy", "deploy", "-m", example, "-o", filepath.Join(c.scratch, "cluster"), "-g", "lab", "--set", settings)
	c.keelson("  again, changing nothing", "deploy")
}

// store fills etcd, and so the API servers' caches.
func (c *life) store() {
	const each, atOnce = 32 << 10, 4
	client, err := c.lab.Client(c.ctx)
	if c.err = err; err != nil {
		return
	}
	all, ctx := errgroup.WithContext(c.ctx)
	all.SetLimit(atOnce)
	for i := range c.StoredMiB << 20 / each {
		all.Go(func() error {
			_, err := client.CoreV1().ConfigMaps("default").Create(ctx, &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("stored-", i)}, Data: map[string]string{"text": strings.Repeat("x", each)},
			}, metav1.CreateOptions{})
			return err
		})
	}
	c.err = all.Wait()
}

func (c *life) upgrade() {
	c.keelson("keelson get-logs", "get-logs")
	c.keelson("keelson upgrade, changing nothing", "upgrade")
	c.keelson("  --dry-run, to the next minor version", "upgrade", "-k", "1.34", "--dry-run")
	c.keelson("  a label on the workers", "upgrade", "--set", "agentPoolProfiles[0].customNodeLabels.bench=yes")
	c.keelson("  a flag of the API servers", "upgrade", "--set", kubernetesConfig+"apiServerConfig.--event-ttl=2h")
	c.keelson("  to the next minor version", "upgrade", "-k", "1.34")
}

func (c *life) scale() {
	c.keelson("keelson scale, two more", "scale", "-c", strconv.Itoa(c.Workers+2))
	c.keelson("  two fewer", "scale", "-c", strconv.Itoa(c.Workers))
	pool := filepath.Join(c.scratch, "pool.json")
	c.err = cmp.Or(c.err, os.WriteFile(pool, []byte(`{"name": "extra", "count": 1, "vmSize": "Standard_D2s_v3"}`), 0o600))
	c.keelson("keelson addpool", "addpool", "-p", pool)
	c.keelson("keelson removepool", "removepool", "--node-pool", "extra", "--yes")
	c.keelson("keelson replace-node, a worker", "replace-node", "--node", c.host("workers").Name)
	c.keelson("  a master", "replace-node", "--node", c.host(layout.Master).Name, "--force="+strconv.FormatBool(c.Masters == 1))
}

func (c *life) rotate() {
	c.keelson("keelson rotate-certs", "rotate-certs")
	if c.Masters == 1 { // several take four such rounds, and so a fifth of the whole bench
		c.keelson("  --ca", "rotate-certs", "--ca")
	}
}

func (c *life) onNodes() {
	master, worker := c.host(layout.Master), c.host("workers")
	c.agent("agent certs renew, a master", master, "certs", "renew")
	c.agent("  a worker", worker, "certs", "renew")
	c.reboot("agent reboot, until the Node is Ready: a master", master)
	c.reboot("  a worker", worker)
	c.agent("agent etcd members", master, "etcd", "members")
	c.agent("agent etcd snapshot", master, "etcd", "snapshot")
	c.agent("agent etcd snapshots", master, "etcd", "snapshots")
	c.agent("agent reset, a worker", worker, "reset", "--yes")
	c.agent("agent etcd restore, on one master", master, "etcd", "restore", "latest")
	c.agent("agent reset, that master", master, "reset", "--yes")
}

func (c *life) host(role string) *lab.Host {
	h, err := c.lab.Host(c.ctx, role)
	if c.err = cmp.Or(c.err, err); err != nil {
		return &lab.Host{}
	}
	return h
}

// keelson times a command on the saved model.
func (c *life) keelson(title, name string, args ...string) {
	c.operate(title, append([]string{name, "-m", filepath.Join(c.scratch, "cluster", "apimodel.json"), "-g", "lab"}, args...)...)
}

func (c *life) operate(title string, args ...string) {
	if c.err != nil {
		return
	}
	var cmd *exec.Cmd
	if cmd, c.err = c.lab.Operator(c.ctx, accounted(append([]string{c.program}, args...))...); c.err == nil {
		c.time(title, cmd)
	}
}

func (c *life) agent(title string, h *lab.Host, args ...string) {
	if c.err == nil {
		c.time(title, h.Command(c.ctx, accounted(append([]string{"agent"}, args...))...))
	}
}

func (c *life) time(title string, cmd *exec.Cmd) {
	time.Sleep(settlingTime)
	fmt.Fprintf(c.transcript, "\n%s\n", title)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, io.MultiWriter(&stderr, c.transcript)
	err := cmd.Run()
	used, said, err := readAccount(stdout.String(), err)
	if err != nil {
		c.err = fmt.Errorf("%s: %w\n%s", strings.TrimSpace(title), err, command.Tail(stderr.String()))
		return
	}
	fmt.Fprint(c.transcript, said)
	c.Cases = append(c.Cases, LiveCase{title, used.ended.Sub(used.began).Seconds(), used.cpu.Seconds(), used.peakMiB})
}

// reboot cannot ask for an account, as the command ends with its host.
func (c *life) reboot(title string, h *lab.Host) {
	if c.err != nil {
		return
	}
	time.Sleep(settlingTime)
	bootID := func() string {
		id, _ := h.ReadFile(c.ctx, "/proc/sys/kernel/random/boot_id") // it has none while it is down
		return string(id)
	}
	before, began := bootID(), time.Now()
	ended, _ := h.RunAgent(c.ctx, "reboot") // judged by its effect
	fmt.Fprintf(c.transcript, "\n%s\n%s%s", title, ended.Stdout, ended.Stderr)
	err := wait.PollUntilContextTimeout(c.ctx, 100*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		id := bootID()
		return id != "" && id != before && c.lab.WaitReady(ctx, h) == nil, nil
	})
	if err != nil {
		c.err = fmt.Errorf("%s has not come back from its reboot: %w\n%s", h.Name, err, ended.Stderr)
		return
	}
	c.Cases = append(c.Cases, LiveCase{Title: title, Seconds: time.Since(began).Seconds()})
	_, c.err = h.Output(c.ctx, "agent", "provision") // which waits for the run at boot
}
