package resource

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"keelson/agent/cri"
	"keelson/agent/plan"
	"keelson/agent/wait"
)

const (
	// podGrace is how long a pod may take to stop.
	podGrace = 30 * time.Second
	// noticeTime is how long the kubelet may take to begin stopping a replaced pod.
	noticeTime = 5 * time.Second
	// clearTime is how long it usually takes to clear a stopped pod away.
	clearTime = 2 * time.Second
	// mostOffers is how often a new pod is offered again. A slow kubelet loses the one that it was starting.
	mostOffers = 2
	// replaceTime is how long a replacement may take in all, if the kubelet takes no offer.
	replaceTime = podGrace + 20*time.Second
)

// A remedy ends a wait that the kubelet, or an election, would make long or endless.
type remedy struct{ plan.Change }

func (r *remedy) Error() string { return r.Summary }

// A podWait is what one run remembers while it waits for a pod.
type podWait struct {
	RunningPod
	env      plan.Env
	revision string
	// alone is since when no old pod has run beside the new one.
	began, alone time.Time

	// forced is set once the kubelet has been overruled, which is done only once.
	forced bool
	// untouched is since when an old pod has shown no sign of being stopped.
	untouched time.Time
	// replacing is set once an old pod was seen. taken is when one last had the new one's name, or that was last offered.
	replacing bool
	taken     time.Time
	offers    int
	leaseSeen bool
}

func (w *podWait) begin() { w.began, w.alone = time.Now(), time.Now() }

// observe makes one change of all the remedies that the pod turns out to need.
func (w *podWait) observe(ctx context.Context) (*plan.Change, error) {
	err := w.await(ctx)
	help, needed := errors.AsType[*remedy](err)
	if !needed {
		return nil, err
	}
	return &plan.Change{Summary: help.Summary, Apply: func(ctx context.Context) error {
		if err := help.Apply(ctx); err != nil {
			return err
		}
		next, err := w.observe(ctx)
		if next != nil {
			return next.Apply(ctx)
		}
		return err
	}}, nil
}

// remedy judges the pods as they were at a time.
func (w *podWait) remedy(ctx context.Context, looked time.Time, current *cri.Pod, old, all []cri.Pod) *remedy {
	if wait.IsOnce(ctx) {
		return nil
	}
	w.replacing = w.replacing || len(old) > 0
	if help := cmp.Or(w.stuck(ctx, current, old), w.overlooked(current, old)); help != nil {
		return help
	}
	return w.deadLeader(ctx, looked, all)
}

// stuck finds a kubelet that is not replacing a static pod. It ignores the old pod's removal until
// it has heard from the API server, and holds the new pod back until the old one is gone. That costs
// minutes just after the kubelet has started, and never ends if the old pod is an API server that cannot start.
func (w *podWait) stuck(ctx context.Context, current *cri.Pod, old []cri.Pod) *remedy {
	// A pod that is being stopped has lost its sandbox, or still runs and says that it is not ready.
	if w.untouched.IsZero() || !slices.ContainsFunc(old, func(p cri.Pod) bool { return p.Live && (!runs(p) || w.Healthy(ctx) == nil) }) {
		w.untouched = time.Now()
	}
	late := time.Since(w.untouched) > noticeTime || current == nil && time.Since(w.began) > replaceTime
	if w.forced || !w.replacing || !late {
		return nil
	}
	return w.force("restart the kubelet, which has not replaced the old "+w.Name, func(ctx context.Context) error { return w.unstick(ctx, w.env, w.revision) })
}

// overlooked finds a static pod whose name has become free. The kubelet found it taken, and looks
// again only every 10 to 15 seconds; but it starts a pod that is new to it at once.
func (w *podWait) overlooked(current *cri.Pod, old []cri.Pod) *remedy {
	if slices.ContainsFunc(old, func(p cri.Pod) bool { return p.Live }) {
		w.taken = time.Now()
	}
	if w.Manifest == "" || w.forced || current != nil || w.taken.IsZero() || w.offers == mostOffers || time.Since(w.taken) < clearTime<<w.offers {
		return nil
	}
	return &remedy{plan.Change{Summary: "start " + w.Name + " as soon as the old one is gone", Apply: func(context.Context) (err error) {
		w.offers, w.taken = w.offers+1, time.Now()
		w.revision, err = offerAgain(w.env, w.Manifest, w.revision)
		return err
	}}}
}

// heldBack finds a pod that had crashed again and again before this run. The kubelet then
// waits up to five minutes, and only its next try shows whether the fault has been mended.
func (w *podWait) heldBack(ctx context.Context, last cri.Container) *remedy {
	if w.forced || wait.IsOnce(ctx) || last.Restarts <= 1 || !last.Started.Before(w.began) {
		return nil
	}
	return w.force("start "+w.Name+" now, which the kubelet holds back after its crashes", func(ctx context.Context) error {
		return wait.Brisk.Until(ctx, func() error { return w.forget(ctx) })
	})
}

func (w *podWait) force(summary string, do func(context.Context) error) *remedy {
	return &remedy{plan.Change{Summary: summary, Apply: func(ctx context.Context) error {
		err := do(ctx)
		w.forced = true
		w.begin()
		return err
	}}}
}

// deadLeader finds a lease that an earlier container of this node's has left.
func (w *podWait) deadLeader(ctx context.Context, looked time.Time, pods []cri.Pod) *remedy {
	if w.Lease == nil || w.leaseSeen {
		return nil
	}
	ended := looked
	for _, pod := range pods {
		switch c := pod.Container; {
		case c.Exited || c.Started.IsZero():
		case pod.Live && pod.Annotations[revisionKey] == w.revision:
			ended = c.Started
		default: // it may still lead
			return nil
		}
	}
	release, err := w.Lease.Abandoned(ctx, ended)
	if w.leaseSeen = err == nil; release == nil {
		return nil
	}
	return &remedy{*release}
}

// forget removes the pod's stopped sandboxes and containers, by which the kubelet times its next try.
func (r RunningPod) forget(ctx context.Context) error {
	pods, err := r.Runtime.Pods(ctx, r.Labels)
	for _, pod := range pods {
		if !pod.Container.Running {
			err = cmp.Or(err, r.Runtime.Remove(ctx, pod))
		}
	}
	return err
}

// unstick stops the old pods.
func (r RunningPod) unstick(ctx context.Context, env plan.Env, revision string) error {
	return withoutKubelet(ctx, env, r.Kubelet, false, func(ctx context.Context) error {
		_, old, err := r.find(ctx, revision)
		for _, pod := range old {
			err = errors.Join(err, r.Runtime.Stop(ctx, pod, podGrace))
		}
		return err
	})
}
