package resource

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"keelson/agent/cri"
	"keelson/agent/failure"
	"keelson/agent/plan"
	"keelson/agent/wait"
)

// revisionKey annotates a static pod with a digest of its spec and of the files that
// it reads. When one changes so does the manifest, and the kubelet replaces the pod.
const revisionKey = "keelson.io/revision"

// A StaticPod is a manifest that the kubelet runs.
type StaticPod struct {
	Path string
	Pod  *corev1.Pod
	// Render turns the pod into its file.
	Render func(any) []byte
	// Names lists the paths that its flags name.
	Names []plan.Ref
}

// Spec implements plan.Resource.
func (p StaticPod) Spec() plan.Spec {
	spec := plan.Spec{Name: "static pod " + p.Path, Makes: []string{p.Path}, Names: p.Names, Program: true, Mounts: []plan.Mount{}}
	sources := map[string]string{}
	for _, volume := range p.Pod.Spec.Volumes {
		if volume.HostPath != nil {
			sources[volume.Name] = volume.HostPath.Path
		}
	}
	for _, mount := range p.Pod.Spec.Containers[0].VolumeMounts {
		if sources[mount.Name] == mount.MountPath {
			spec.Mounts = append(spec.Mounts, plan.Mount{Path: mount.MountPath, Writable: !mount.ReadOnly})
		}
	}
	return spec
}

// Observe implements plan.Resource.
func (p StaticPod) Observe(ctx context.Context, env plan.Env) (*plan.Change, error) {
	hash := sha256.New()
	hash.Write(p.Render(p.Pod))
	for _, name := range env.Inputs {
		content, err := env.ReadFile(name)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(hash, "%s %x\n", name, sha256.Sum256(content))
	}
	revision, outdated := fmt.Sprintf("%.8x", hash.Sum(nil)), env.Outdated()
	if env.DryRun && len(outdated) > 0 {
		revision = "(known once its files are written)"
	}
	pod := p.Pod.DeepCopy()
	pod.Annotations = map[string]string{revisionKey: revision}
	change, err := File{Path: p.Path, Content: p.Render(pod), Access: Public}.Observe(ctx, env)
	if change != nil && len(outdated) > 0 && env.Exists(p.Path) {
		change.Summary = "restart, as it reads " + strings.Join(outdated, ", ")
	}
	return change, err
}

// A PodCheck waits until a pod on this node works.
type PodCheck struct {
	Name    string
	Runtime *cri.Client
	Labels  map[string]string
	// Manifest, for a static pod, tells the current pod from the one that it replaces.
	Manifest string
	// Kubelet runs the pod, so its crash is the cause if the pod does not come.
	Kubelet Unit
	Healthy func(context.Context) error
	// Crashes is the failure when the pod keeps stopping, and Late when time runs out.
	Crashes, Late failure.Kind
}

// Spec implements plan.Resource.
func (c PodCheck) Spec() plan.Spec { return Check{Name: c.Name + " works"}.Spec() }

// Observe implements plan.Resource.
func (c PodCheck) Observe(ctx context.Context, env plan.Env) (*plan.Change, error) {
	annotations := map[string]string{}
	if c.Manifest != "" {
		text, err := env.ReadFile(c.Manifest)
		if err != nil {
			return nil, err
		}
		var pod metav1.PartialObjectMetadata
		if err := yaml.Unmarshal(text, &pod); err != nil {
			return nil, err
		}
		annotations[revisionKey] = pod.Annotations[revisionKey]
	}
	began := time.Now()
	return nil, c.Kubelet.While(ctx, env, began, func(ctx context.Context) error {
		container, err := c.Runtime.Container(ctx, c.Labels, annotations)
		switch {
		case err != nil:
			return err
		case container != nil && container.Exited:
			return c.stopped(container, began)
		case container == nil || !container.Running:
			return wait.Transient(c.Late.New("the kubelet has not started %s", c.Name))
		}
		if err := c.Healthy(ctx); err != nil {
			return wait.Transient(c.Late.New("%s: %s", c.Name, err.Error()))
		}
		return nil
	})
}

// stopped is final only for a repeated, quick exit seen during this wait. An older
// one may be of a fault that has since been mended, and a controller that loses its
// lease while the API server restarts exits by design.
func (c PodCheck) stopped(container *cri.Container, since time.Time) error {
	const quick = 30 * time.Second
	err := c.Crashes.New("%s exited with status %d: %s", c.Name, container.ExitCode, container.LastError())
	if container.Restarts > 0 && container.Started.After(since) && container.Finished.Sub(container.Started) < quick {
		return err
	}
	return wait.Transient(err)
}
