package resource

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"keelson/agent/cri"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/probe"
	"keelson/agent/wait"
)

// A RunningPod is a pod on this node that works.
type RunningPod struct {
	Name    string
	Runtime *cri.Client
	Labels  map[string]string
	// Manifest, for a static pod, tells the current pod from the one that it replaces.
	Manifest string
	// Kubelet runs the pod, so its crash is the cause if the pod does not come.
	Kubelet Unit
	Healthy func(context.Context) error
	// Lease, for a program that elects a leader, is what it must win.
	Lease *Lease
	// Crashes is the failure when the pod keeps stopping, and Late when time runs out.
	Crashes, Late failure.Kind
}

// Spec implements plan.Resource.
func (r RunningPod) Spec() plan.Spec {
	return plan.Spec{Name: "running pod " + r.Name, Effect: plan.OverSocket}
}

// Observe implements plan.Resource.
func (r RunningPod) Observe(ctx context.Context, env plan.Env) (_ *plan.Change, err error) {
	w := &podWait{RunningPod: r, env: env}
	w.begin()
	if r.Manifest != "" {
		if w.revision, err = revisionIn(env, r.Manifest); err != nil {
			return nil, err
		}
	}
	return w.observe(ctx)
}

// find returns the live pod of a revision, if there is one, and the pods of other revisions.
func (r RunningPod) find(ctx context.Context, revision string) (current *cri.Pod, old []cri.Pod, err error) {
	pods, err := r.Runtime.Pods(ctx, r.Labels)
	current, old = byRevision(pods, revision)
	return current, old, err
}

func byRevision(pods []cri.Pod, revision string) (current *cri.Pod, old []cri.Pod) {
	for _, pod := range pods {
		if pod.Annotations[revisionKey] != revision {
			old = append(old, pod)
		} else if pod.Live {
			current = &pod
		}
	}
	return current, old
}

// await returns once the pod works, or with a *remedy if it needs help first.
func (w *podWait) await(ctx context.Context) error {
	var complaint remark
	return w.Kubelet.While(ctx, w.env, w.began, func(ctx context.Context) error {
		looked := time.Now()
		pods, err := w.Runtime.Pods(ctx, w.Labels)
		if err != nil {
			return err
		}
		current, old := byRevision(pods, w.revision)
		if help := w.remedy(ctx, looked, current, old, pods); help != nil {
			return help
		}
		switch {
		case slices.ContainsFunc(old, runs):
			// A kubelet that has just started may run both. The old one has the port, and would answer for the new.
			w.alone = time.Now()
			return wait.Transient(w.Late.New("the old %s is still running", w.Name))
		case current != nil && current.Container.Exited:
			err := w.stopped(current.Container, w.alone)
			if help := w.heldBack(ctx, current.Container); help != nil && wait.IsTransient(err) {
				return help
			}
			return err
		case current == nil || !current.Container.Running:
			return wait.Transient(w.Late.New("the kubelet has not started %s%s", w.Name, w.kubeletSays(ctx, w.env, w.began, &complaint)))
		}
		err = w.Healthy(ctx)
		if before := current.Before; err != nil && crashedQuickly(before) && time.Since(current.Container.Started) < quick {
			return w.crashed(before, before.LastError(), w.alone) // whoever has its port now may be the new try
		} else if err != nil {
			return wait.Transient(w.Late.New("%s: %s", w.Name, err.Error()))
		}
		return nil
	})
}

func runs(p cri.Pod) bool { return p.Container.Running }

// A remark is what the kubelet last said of a pod, and when its log was read.
type remark struct {
	text string
	read time.Time
}

// kubeletSays returns why the kubelet cannot start the pod, once that has taken longer than it should.
func (r RunningPod) kubeletSays(ctx context.Context, env plan.Env, began time.Time, last *remark) string {
	const usual = 10 * time.Second
	if wait.IsOnce(ctx) || time.Since(began) > usual && time.Since(last.read) > usual {
		var about strings.Builder
		for line := range strings.Lines(r.Kubelet.log(ctx, env, time.Now().Add(-time.Minute))) {
			if strings.HasPrefix(line, "E") && strings.Contains(line, r.Name) && !strings.Contains(line, "mirror pod") {
				about.WriteString(line)
			}
		}
		if *last = (remark{read: time.Now()}); about.Len() > 0 {
			last.text = ": " + host.LastError(about.String())
		}
	}
	return last.text
}

// quick is how soon after its start a program's exit is taken for a crash.
const quick = 30 * time.Second

func crashedQuickly(c cri.Container) bool { return c.Exited && c.Finished.Sub(c.Started) < quick }

// stopped is final at once if the host still shows the cause.
func (r RunningPod) stopped(container cri.Container, since time.Time) error {
	line := container.LastError()
	return cmp.Or(probe.Behind(r.Name, line), r.crashed(container, line, since))
}

// crashed is final only for a repeated, quick exit seen during this wait. An older
// one may be of a fault that has since been mended, and a controller that loses its
// lease while the API server restarts exits by design.
func (r RunningPod) crashed(container cri.Container, line string, since time.Time) error {
	err := r.Crashes.New("%s exited with status %d: %s", r.Name, container.ExitCode, line)
	if container.Restarts > 0 && container.Started.After(since) && crashedQuickly(container) {
		return err
	}
	return wait.Transient(err)
}
