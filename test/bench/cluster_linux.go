package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"keelson/agent/config"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/steps"
	"keelson/test/lab"
	"keelson/test/lab/command"
	"keelson/test/lab/layout"
)

// A tool makes a cluster of hosts that have the programs and images.
type tool interface {
	// prepare is done to a host before the clock starts.
	prepare(ctx context.Context, c *cluster, host int) error
	command(c *cluster, host int) []string
	// takesTurns is set if one master's command must end before the next one's starts.
	takesTurns() bool
	apiPort() uint16
	kubeconfig(context.Context, *cluster) ([]byte, error)
}

type keelson struct{}

func (keelson) prepare(context.Context, *cluster, int) error { return nil }
func (keelson) takesTurns() bool                             { return false }
func (keelson) apiPort() uint16                              { return config.APIPort }

func (keelson) command(c *cluster, i int) []string {
	return slices.Concat(c.hosts[i].Provision, []string{"--output", "json"})
}

func (keelson) kubeconfig(_ context.Context, c *cluster) ([]byte, error) {
	return os.ReadFile(c.folder.Kubeconfig)
}

// benchCluster runs the two tools in turn, each time on new hosts.
func benchCluster(ctx context.Context, bin string, runs int) (Race, error) {
	if os.Geteuid() != 0 {
		return Race{Skipped: lab.ErrNotRoot.Error()}, nil
	}
	scratch, err := os.MkdirTemp("", "keelson-bench-")
	if err != nil {
		return Race{}, err
	}
	defer os.RemoveAll(scratch)
	t, err := newTrack(ctx, bin, scratch)
	if err != nil {
		return Race{}, err
	}
	peer, err := lab.Kubeadm(ctx, labMessages{})
	if err != nil {
		return Race{}, err
	}
	var laps Pair[[]lap]
	var timelines []Timeline
	var atRest Pair[Load]
	var floors []float64
	for run := range runs {
		var rest Pair[*Load]
		if run == 0 {
			rest = Pair[*Load]{&atRest.Keelson, &atRest.Kubeadm}
		}
		ours, timeline, err := t.run(ctx, keelson{}, rest.Keelson)
		if err != nil {
			return Race{}, fmt.Errorf("keelson: %w", err)
		}
		theirs, _, err := t.run(ctx, kubeadm{peer}, rest.Kubeadm)
		if err != nil {
			return Race{}, fmt.Errorf("kubeadm: %w", err)
		}
		floor, err := t.floor(ctx)
		if err != nil {
			return Race{}, fmt.Errorf("the bare processes: %w", err)
		}
		fmt.Fprintf(os.Stderr, "run %d of %d: Keelson %.2f, kubeadm %.2f, the bare processes %.2f\n", run+1, runs, ours.inOrder(), theirs.inOrder(), floor)
		floors = append(floors, floor)
		laps.Keelson, laps.Kubeadm, timelines = append(laps.Keelson, ours), append(laps.Kubeadm, theirs), append(timelines, timeline)
	}
	race := newRace(laps)
	race.AtRest, race.Floor = atRest, summary(floors)
	race.Timeline = timelines[slices.IndexFunc(laps.Keelson, func(l lap) bool { return l[dns] == race.Medians[dns].Keelson })]
	return race, nil
}

func (l lap) inOrder() (seconds []float64) {
	for _, row := range rows {
		seconds = append(seconds, l[row.name])
	}
	return seconds
}

// A track is the agent, and the generated folders that describe the hosts.
type track struct{ agent, lone, three string }

func newTrack(ctx context.Context, bin, scratch string) (t track, err error) {
	t.lone, t.three = filepath.Join(scratch, "lone"), filepath.Join(scratch, "three")
	for dir, masters := range map[string]int{t.lone: 1, t.three: 3} {
		// kubeadm's addons are kube-proxy and CoreDNS alone.
		const addon = "orchestratorProfile.kubernetesConfig.addons[0]"
		if err := command.Run(exec.CommandContext(ctx, filepath.Join(bin, "keelson"), "generate", "-m", "examples/minimal.json", "-o", dir,
			"--set", fmt.Sprintf("masterProfile.count=%d,%[2]s.name=metrics-server,%[2]s.enabled=false", masters, addon))); err != nil {
			return t, err
		}
	}
	t.agent, err = filepath.Abs(filepath.Join(bin, "agent"))
	return t, err
}

// run also measures the first cluster at rest, unless that is nil.
func (t track) run(ctx context.Context, with tool, atRest *Load) (times lap, timeline Timeline, err error) {
	times = lap{}
	if err := t.on(ctx, t.lone, with, func(ctx context.Context, c *cluster) error {
		if timeline, err = c.loneMaster(ctx, times); err != nil {
			return err
		}
		if err = c.worker(ctx, times); err == nil && atRest != nil {
			*atRest, err = c.load(ctx)
		}
		return err
	}); err != nil {
		return nil, timeline, err
	}
	return times, timeline, t.on(ctx, t.three, with, func(ctx context.Context, c *cluster) error { return c.threeMasters(ctx, times) })
}

// A cluster is new hosts, masters first, and the tool that they are given to.
type cluster struct {
	tool   tool
	folder *layout.Folder
	// config is the masters'.
	config *config.Node
	hosts  []*lab.Host
	observer
}

// on boots a folder's hosts, and bakes them, so that both tools find the same programs and images.
func (t track) on(ctx context.Context, dir string, with tool, race func(context.Context, *cluster) error) error {
	l, err := lab.Start(ctx, lab.Options{Agent: t.agent, Progress: labMessages{}})
	if err != nil {
		return err
	}
	defer l.Close()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	c := &cluster{tool: with, observer: observer{lab: l, port: with.apiPort()}}
	if c.folder, err = layout.Read(dir); err != nil {
		return err
	}
	if err := l.Boot(ctx, dir); err != nil {
		return err
	}
	if c.hosts, err = l.Hosts(ctx); err != nil {
		return err
	}
	if c.config = c.folder.Master(); c.config.ControlPlane.Count > 1 {
		c.hosts = c.hosts[:c.config.ControlPlane.Count]
	}
	var all errgroup.Group
	for i, h := range c.hosts {
		all.Go(func() error {
			if _, err := h.Output(ctx, "agent", "prefetch", "--config", lab.ConfigPath); err != nil {
				return err
			}
			return with.prepare(ctx, c, i)
		})
	}
	if err := all.Wait(); err != nil {
		return err
	}
	unix.Sync() // or the first write of the race would wait for all that
	return race(ctx, c)
}

// provision runs a host's command to its end.
func (c *cluster) provision(ctx context.Context, i int) (string, error) {
	return c.hosts[i].Output(ctx, c.tool.command(c, i)...)
}

func (c *cluster) signIn(ctx context.Context) error {
	kubeconfig, err := c.tool.kubeconfig(ctx, c)
	if err != nil {
		return err
	}
	return c.observer.signIn(c.hosts[0], kubeconfig)
}

func (c *cluster) loneMaster(ctx context.Context, times lap) (Timeline, error) {
	both, ctx := errgroup.WithContext(ctx)
	master, began := c.hosts[0], time.Now()
	var said string
	var ended float64
	both.Go(func() (err error) {
		said, err = c.provision(ctx, 0)
		ended = time.Since(began).Seconds()
		return err
	})
	both.Go(func() error {
		if err := c.apiReady(ctx, master); err != nil {
			return err
		}
		times[apiReady] = time.Since(began).Seconds()
		if err := c.signIn(ctx); err != nil {
			return err
		}
		if err := cmp.Or(c.askForPod(ctx, master), c.podRuns(ctx, master)); err != nil {
			return err
		}
		times[firstPod] = time.Since(began).Seconds()
		at, err := c.nameResolved(ctx, master)
		times[dns] = at.Sub(began).Seconds()
		return err
	})
	if err := both.Wait(); err != nil || c.tool != tool(keelson{}) {
		return Timeline{}, err
	}
	return c.timeline(said, ended, times)
}

// timeline reads the agent's result. Its steps are timed from the plan's start, so they are placed by the command's end.
func (c *cluster) timeline(said string, ended float64, times lap) (Timeline, error) {
	var result plan.Result
	if err := json.Unmarshal([]byte(said), &result); err != nil {
		return Timeline{}, err
	}
	facts := host.ExampleFacts(c.config)
	facts.InCloud, facts.Container = false, true
	planned, err := steps.Plan(c.config, facts, steps.Request{})
	if err != nil {
		return Timeline{}, err
	}
	seen := func(what, row string) Span { return Span{Name: what, Start: times[row], End: times[row]} }
	return Timeline{
		Steps: spans(planned.Steps, result.Steps, ended-result.Seconds),
		Seen:  []Span{seen("seen: API server ready", apiReady), seen("seen: a first pod runs", firstPod), seen("seen: it resolves a name", dns)},
	}, nil
}

// worker joins the lone master, where a pod already waits for it.
func (c *cluster) worker(ctx context.Context, times lap) error {
	time.Sleep(settlingTime) // the master shares the cores
	if err := c.askForPod(ctx, c.hosts[1]); err != nil {
		return err
	}
	both, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	both.Go(func() error {
		_, err := c.provision(ctx, 1)
		return err
	})
	both.Go(func() error {
		err := c.podRuns(ctx, c.hosts[1])
		times[workerPod] = time.Since(began).Seconds()
		return err
	})
	return both.Wait()
}

// threeMasters are ready when each one's API server is, and its Node.
func (c *cluster) threeMasters(ctx context.Context, times lap) error {
	all, ctx := errgroup.WithContext(ctx)
	began, turn := time.Now(), make(chan struct{})
	close(turn)
	for i := range c.hosts {
		before, done := turn, make(chan struct{})
		if c.tool.takesTurns() {
			turn = done
		}
		all.Go(func() error {
			defer close(done)
			<-before
			_, err := c.provision(ctx, i)
			return err
		})
	}
	all.Go(func() error {
		for _, h := range c.hosts {
			if err := c.apiReady(ctx, h); err != nil {
				return err
			}
		}
		err := c.signIn(ctx)
		for _, h := range c.hosts {
			if err == nil {
				err = c.nodeReady(ctx, h)
			}
		}
		times[threeMasters] = time.Since(began).Seconds()
		return err
	})
	return all.Wait()
}
