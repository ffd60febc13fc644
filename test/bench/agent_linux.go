package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/manifests"
	"keelson/test/lab"
	"keelson/test/lab/layout"
)

// slowRuns is how often a case that takes seconds is run.
const slowRuns = 3

// benchAgent deploys the minimal example, times the agent on its healthy nodes, and then breaks them.
func benchAgent(ctx context.Context, bin string, runs int) (a Agent, err error) {
	if os.Geteuid() != 0 {
		return Agent{Skipped: lab.ErrNotRoot.Error()}, nil
	}
	err = inLab(ctx, bin, "agentPoolProfiles[0].count=1", func(ctx context.Context, l *lab.Lab, folder *layout.Folder) error {
		if err := l.Deploy(ctx, folder.Dir); err != nil {
			return err
		}
		if err := l.Provision(ctx); err != nil {
			return err
		}
		if err := comeToRest(ctx, l); err != nil {
			return err
		}
		hosts, err := l.Hosts(ctx)
		if err != nil {
			return err
		}
		master, worker := &stopwatch{ctx: ctx, Host: hosts[0]}, &stopwatch{ctx: ctx, Host: hosts[1]}
		a.healthy("master", master, runs, 0.15)
		a.healthy("worker", worker, runs, 0.06)
		a.broken(master, worker, min(runs, slowRuns))
		return cmp.Or(master.err, worker.err)
	})
	if errors.Is(err, lab.ErrNoEngine) {
		return Agent{Skipped: err.Error()}, nil
	}
	return a, err
}

// comeToRest returns once a new cluster no longer shares the cores. The check's pods run only
// when the cluster's own have started, and their namespace then takes seconds to go.
func comeToRest(ctx context.Context, l *lab.Lab) error {
	if err := l.Check(ctx); err != nil {
		return err
	}
	client, err := l.Client(ctx)
	if err != nil {
		return err
	}
	return until(ctx, func() error {
		going, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Terminating"})
		if err == nil && len(going.Items) > 0 {
			err = fmt.Errorf("the namespace %s is still there", going.Items[0].Name)
		}
		return err
	})
}

func (a *Agent) healthy(role string, s *stopwatch, runs int, unchanged float64) {
	a.add("provision, changing nothing, on a "+role, unchanged, s.measure(runs, "provision"))
	a.add("status on a "+role, 0, s.measure(runs, "status"))
	a.add("diagnose on a healthy "+role, 1, s.measure(runs, "diagnose"))
}

func (a *Agent) broken(master, worker *stopwatch, runs int) {
	worker.sh(`nft 'add table inet bench; add chain inet bench in { type filter hook input priority -200; }; add rule inet bench in iifname != "lo" drop'`)
	a.add("diagnose on a worker whose network drops everything", 5, worker.repeat(runs, failure.APIUnreachable.Exit, "diagnose"))
	worker.sh("nft delete table inet bench")

	// A program's fault appears when it first logs its reason. Each run has a flag of its own to look for.
	const inJournal = `journalctl --output=short-unix --unit=kubelet | grep -m1 'unknown flag: %s' | cut -d' ' -f1`
	const inPodLog = `date +%%s.%%N --date=$(grep -rh 'unknown flag: %s' /var/log/pods | sort | head -1 | cut -d' ' -f1)`
	for _, c := range []struct {
		title string
		on    *stopwatch
		flags func(*config.Node) *config.Flags
		kind  failure.Kind
		began string
	}{
		{"the kubelet", worker, func(n *config.Node) *config.Flags { return &n.Kubelet.Flags }, failure.KubeletFailed, inJournal},
		{"the API server", master, func(n *config.Node) *config.Flags { return &n.ControlPlane.APIServerFlags }, failure.ControlPlaneFailed, inPodLog},
	} {
		var times []float64
		for run := range runs {
			flag := fmt.Sprint("--nonsense", run)
			c.on.configure(func(n *config.Node) { *c.flags(n) = config.Flags{flag: "1"} })
			_, ended := c.on.time(c.kind.Exit, "provision --config "+changedConfig)
			times = append(times, ended-c.on.number(c.on.sh(fmt.Sprintf(c.began, flag))))
		}
		a.add("from the first crash of "+c.title+" to the run's end", 15, summary(times))
	}
	worker.configure(func(n *config.Node) {
		n.Digests = map[string]string{}
		for i, artifact := range manifests.Artifacts(n, runtime.GOARCH) {
			n.Digests[artifact.URL] = fmt.Sprintf("%064d", i)
		}
	})
	a.add("a whole run that meets a wrong digest", 15, worker.repeat(runs, failure.DigestMismatch.Exit, "provision --config "+changedConfig))
}

func (a *Agent) add(title string, target float64, figure Figure) {
	figure.Target = target
	a.Cases = append(a.Cases, AgentCase{title, figure})
}
