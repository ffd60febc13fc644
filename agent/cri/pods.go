package cri

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	runtime "k8s.io/cri-api/pkg/apis/runtime/v1"

	"keelson/agent/host"
)

// A Container is the latest try at running a pod's container.
type Container struct {
	Running, Exited   bool
	ExitCode          int32
	Restarts          uint32
	Started, Finished time.Time

	logFile, message string
}

// Container finds the container of the live pod that has all these labels and
// annotations. It returns nil if the kubelet has not made one.
func (c *Client) Container(ctx context.Context, labels, annotations map[string]string) (*Container, error) {
	conn, err := c.connect()
	if err != nil {
		return nil, err
	}
	service := runtime.NewRuntimeServiceClient(conn)
	pods, err := service.ListPodSandbox(ctx, &runtime.ListPodSandboxRequest{Filter: &runtime.PodSandboxFilter{
		State: &runtime.PodSandboxStateValue{State: runtime.PodSandboxState_SANDBOX_READY}, LabelSelector: labels,
	}})
	if err != nil {
		return nil, silent(err)
	}
	var tries []*runtime.Container
	for _, pod := range pods.GetItems() {
		if !includes(pod.GetAnnotations(), annotations) {
			continue
		}
		list, err := service.ListContainers(ctx, &runtime.ListContainersRequest{Filter: &runtime.ContainerFilter{PodSandboxId: pod.GetId()}})
		if err != nil {
			return nil, silent(err)
		}
		tries = append(tries, list.GetContainers()...)
	}
	if len(tries) == 0 {
		return nil, nil
	}
	latest := slices.MaxFunc(tries, func(a, b *runtime.Container) int { return cmp.Compare(a.GetCreatedAt(), b.GetCreatedAt()) })
	reply, err := service.ContainerStatus(ctx, &runtime.ContainerStatusRequest{ContainerId: latest.GetId()})
	if err != nil {
		return nil, silent(err)
	}
	s := reply.GetStatus()
	return &Container{
		Running: s.GetState() == runtime.ContainerState_CONTAINER_RUNNING, Exited: s.GetState() == runtime.ContainerState_CONTAINER_EXITED,
		ExitCode: s.GetExitCode(), Restarts: s.GetMetadata().GetAttempt(),
		Started: time.Unix(0, s.GetCreatedAt()), Finished: time.Unix(0, s.GetFinishedAt()),
		logFile: s.GetLogPath(), message: s.GetMessage(),
	}, nil
}

func includes(all, wanted map[string]string) bool {
	for key, value := range wanted {
		if all[key] != value {
			return false
		}
	}
	return true
}

// LastError returns the line of the container's log that best says why it stopped.
func (c *Container) LastError() string {
	const tail = 256 << 10 // some programs follow the reason with pages of usage
	var text strings.Builder
	text.WriteString(c.message + "\n")
	if f, err := os.Open(c.logFile); err == nil {
		defer f.Close()
		_, _ = f.Seek(-tail, io.SeekEnd) // fails on a shorter file, which is then read whole
		log, _ := io.ReadAll(io.LimitReader(f, tail))
		for line := range strings.Lines(string(log)) {
			// Each line is: time, stream, whether it is whole, text.
			if fields := strings.SplitN(line, " ", 4); len(fields) == 4 {
				text.WriteString(fields[3])
			}
		}
	}
	return host.LastError(text.String())
}
