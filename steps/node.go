package steps

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/agent/wait"
	"keelson/manifests"
)

// node waits until the API server has this machine's Node, then keeps its labels.
func (p *planner) node() {
	before := needs("kubelet")
	if p.Role == config.Master {
		before = needs(manifests.APIServer)
	}
	// The kubelet may only now obtain its certificate, so this client is not the one used before it started.
	api := &kube.Client{Server: p.api.Server, CAFile: p.api.CAFile, CertFile: p.api.CertFile, KeyFile: p.api.KeyFile}
	node := p.NodeObject()
	p.step("node", before,
		resource.Check{Name: "the API server has the Node " + p.Name, Wait: func(ctx context.Context, env plan.Env) error {
			return p.kubeletUnit().While(ctx, env, time.Now(), func(ctx context.Context) error { return registered(ctx, env, api, node) })
		}},
		resource.Object{API: api, Object: node, Fields: manifests.Fields})
}

func registered(ctx context.Context, env plan.Env, api *kube.Client, node *corev1.Node) error {
	var live corev1.Node
	exists, err := api.Get(ctx, kube.Path(node), &live)
	machine, _ := env.ReadFile("/etc/machine-id")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return wait.Transient(failure.NodeNotRegistered.New("the kubelet's request for a certificate has not been granted"))
	case err != nil:
		return err
	case !exists:
		return wait.Transient(failure.NodeNotRegistered.New("the API server has no Node %s", node.Name))
	case live.Status.NodeInfo.MachineID != strings.TrimSpace(string(machine)):
		// As after a reimage, until the new kubelet has reported.
		return wait.Transient(failure.NodeNotRegistered.New("the Node %s is still another machine's, with the id %s", node.Name, live.Status.NodeInfo.MachineID))
	}
	return nil
}
