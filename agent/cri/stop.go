package cri

import (
	"context"
	"strconv"

	"golang.org/x/sync/errgroup"
	runtime "k8s.io/cri-api/pkg/apis/runtime/v1"

	"keelson/agent/crash"
)

// graceOf returns the seconds that a container's pod asks for, up to the 90 that a shutdown would give it.
func graceOf(container *runtime.Container) int64 {
	const shortest, usual, longest = 2, 30, 90 // with none, it would be killed unasked
	seconds, err := strconv.ParseInt(container.GetAnnotations()["io.kubernetes.pod.terminationGracePeriod"], 10, 64)
	if err != nil {
		return usual
	}
	return min(max(seconds, shortest), longest)
}

// StopNamed stops the running containers of a name, and gives each time to finish. The kubelet
// must not be running, or it starts them again.
func (c *Client) StopNamed(ctx context.Context, name string) error {
	return c.stopContainers(ctx, map[string]string{"io.kubernetes.container.name": name})
}

func (c *Client) stopContainers(ctx context.Context, labels map[string]string) error {
	conn, err := c.connect()
	if err != nil {
		return err
	}
	service := runtime.NewRuntimeServiceClient(conn)
	running := &runtime.ContainerStateValue{State: runtime.ContainerState_CONTAINER_RUNNING}
	list, err := service.ListContainers(ctx, &runtime.ListContainersRequest{Filter: &runtime.ContainerFilter{State: running, LabelSelector: labels}})
	if err != nil {
		return silent(err)
	}
	var group errgroup.Group
	for _, container := range list.GetContainers() {
		group.Go(func() error {
			defer crash.Catch()
			_, err := service.StopContainer(ctx, &runtime.StopContainerRequest{ContainerId: container.GetId(), Timeout: graceOf(container)})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return silent(err)
	}
	return nil
}

// StopPods stops every pod, which frees its address, and with forget set removes it too.
// Volumes are the kubelet's, and stay.
func (c *Client) StopPods(ctx context.Context, forget bool) error {
	conn, err := c.connect()
	if err == nil {
		err = c.stopContainers(ctx, nil)
	}
	if err != nil {
		return err
	}
	service := runtime.NewRuntimeServiceClient(conn)
	list, err := service.ListPodSandbox(ctx, &runtime.ListPodSandboxRequest{})
	if err != nil {
		return silent(err)
	}
	for _, pod := range list.GetItems() {
		_, err := service.StopPodSandbox(ctx, &runtime.StopPodSandboxRequest{PodSandboxId: pod.GetId()})
		if err == nil && forget {
			_, err = service.RemovePodSandbox(ctx, &runtime.RemovePodSandboxRequest{PodSandboxId: pod.GetId()})
		}
		if err != nil {
			return silent(err)
		}
	}
	return nil
}
