package resource

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"keelson/agent/plan"
)

// revisionKey annotates a static pod with a digest of its spec and of the files that
// it reads. When one changes so does the manifest, and the kubelet replaces the pod.
const revisionKey = "keelson.io/revision"

// offerMark follows the digest once for each time that the same pod was offered again.
const offerMark = "+"

// A StaticPod is a manifest that the kubelet runs.
type StaticPod struct {
	Path string
	Pod  *corev1.Pod
	// Render turns the pod into its file.
	Render func(any) []byte
	// Names lists the paths that its flags name.
	Names []plan.Ref
	// LateArgs, if set, returns arguments that depend on what an earlier resource has left on the host.
	LateArgs func(plan.Env) ([]string, error)
	// Disruptive is set if the cluster notices its restart.
	Disruptive bool
}

// Spec implements plan.Resource.
func (p StaticPod) Spec() plan.Spec {
	spec := plan.Spec{Name: "static pod " + p.Path, Makes: []string{p.Path}, Names: p.Names, Program: true, Mounts: []plan.Mount{}, Disruptive: p.Disruptive}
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
	pod := p.Pod.DeepCopy()
	if p.LateArgs != nil {
		args, err := p.LateArgs(env)
		if err != nil {
			return nil, err
		}
		pod.Spec.Containers[0].Args = append(pod.Spec.Containers[0].Args, args...)
	}
	hash := sha256.New()
	hash.Write(p.Render(pod))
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
	pod.Annotations = map[string]string{revisionKey: revision}
	file := File{Path: p.Path, Content: p.Render(pod), Access: Public}
	if had, _ := revisionIn(env, p.Path); strings.HasPrefix(had, revision+offerMark) { // a file that cannot be read is File's to report
		file.Content = relabelled(file.Content, revision, had)
	}
	change, err := file.Observe(ctx, env)
	if change != nil && len(outdated) > 0 && env.Exists(p.Path) {
		change.Summary = "restart, as it reads " + strings.Join(outdated, ", ")
	}
	return change, err
}

// revisionIn returns the revision of the manifest on disk.
func revisionIn(env plan.Env, manifest string) (string, error) {
	text, err := env.ReadFile(manifest)
	if err != nil {
		return "", err
	}
	// The spec comes last, and is nearly all of the text.
	head, _, _ := bytes.Cut(text, []byte("\nspec:\n"))
	var pod metav1.PartialObjectMetadata
	err = yaml.Unmarshal(head, &pod)
	return pod.Annotations[revisionKey], err
}

// offerAgain makes a manifest's pod new to the kubelet, and returns its revision. It is no drift, so a run may be killed at any point.
func offerAgain(env plan.Env, manifest, revision string) (string, error) {
	text, err := env.ReadFile(manifest)
	if err != nil {
		return "", err
	}
	return revision + offerMark, env.WriteFile(manifest, relabelled(text, revision, revision+offerMark), Public)
}

// relabelled changes a manifest's revision, which comes before any text of the user's.
func relabelled(manifest []byte, from, to string) []byte {
	return bytes.Replace(manifest, []byte(from), []byte(to), 1)
}
