//go:build linux

package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"keelson/test/lab/layout"
)

// The pods of the check. The client leaves what it fetched as its last words,
// so the check does not depend on the API server reaching a kubelet.
const (
	serverScript = `echo "$1" >/tmp/index.html && exec httpd -f -p 8080 -h /tmp`
	clientScript = `until timeout 2 wget -q -O /dev/termination-log http://hello:8080/; do sleep 0.2; done`
)

// Check is the demo's proof that a cluster works: every node is Ready, and a
// pod on a worker reaches, by its name, a Service whose pod is on a master. In
// a cluster without workers the first pod is on the last master.
func (l *Lab) Check(ctx context.Context) error {
	nodes, err := l.orAllNodes(ctx, nil)
	if err != nil {
		return err
	}
	if err := l.WaitReady(ctx, nodes...); err != nil {
		return err
	}
	client, err := l.Client(ctx)
	if err != nil {
		return err
	}
	if len(nodes) == 0 {
		return errors.New("the lab has no nodes")
	}
	master, worker := nodes[0], nodes[len(nodes)-1]
	if i := slices.IndexFunc(nodes, func(h *Host) bool { return h.Role != layout.Master }); i >= 0 {
		worker = nodes[i]
	}

	core, word := client.CoreV1(), rand.Text()
	namespace := "check-" + strings.ToLower(word[:6])
	if err := startCheck(ctx, core, namespace, checkPod("hello", master, serverScript, word), checkPod("client", worker, clientScript)); err != nil {
		return err
	}
	err = eventually(ctx, func(ctx context.Context) error { return heard(ctx, core.Pods(namespace), word) })
	if err != nil {
		return fmt.Errorf("a pod on %s did not reach the Service hello, in the namespace %s: %w", worker.Name, namespace, err)
	}
	l.say("a pod on %s fetched http://hello:8080/ from the Service's pod on %s", worker.Name, master.Name)
	return core.Namespaces().Delete(ctx, namespace, metav1.DeleteOptions{})
}

func checkPod(name string, on *Host, script string, args ...string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}},
		Spec: corev1.PodSpec{
			// A selector, not a node's name, so that the scheduler takes part.
			NodeSelector:                  map[string]string{corev1.LabelHostname: on.Name},
			Tolerations:                   []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			RestartPolicy:                 corev1.RestartPolicyOnFailure,
			TerminationGracePeriodSeconds: new(int64),
			Containers:                    []corev1.Container{{Name: name, Image: Busybox, Command: append([]string{"sh", "-c", script, "sh"}, args...)}},
		},
	}
}

// startCheck keeps trying, as a new namespace refuses pods until it has its
// service account.
func startCheck(ctx context.Context, core typedv1.CoreV1Interface, namespace string, server, client *corev1.Pod) error {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: server.Name},
		Spec:       corev1.ServiceSpec{Selector: server.Labels, Ports: []corev1.ServicePort{{Port: 8080}}},
	}
	if err := create(ctx, core.Namespaces().Create, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}); err != nil {
		return err
	}
	if err := create(ctx, core.Services(namespace).Create, service); err != nil {
		return err
	}
	if err := create(ctx, core.Pods(namespace).Create, server); err != nil {
		return err
	}
	return create(ctx, core.Pods(namespace).Create, client)
}

func create[T any](ctx context.Context, call func(context.Context, T, metav1.CreateOptions) (T, error), object T) error {
	return eventually(ctx, func(ctx context.Context) error {
		if _, err := call(ctx, object, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return err
		}
		return nil
	})
}

// heard succeeds once the client has ended with the server's word, and
// otherwise says how far the pods have got.
func heard(ctx context.Context, pods typedv1.PodInterface, word string) error {
	list, err := pods.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var states []string
	for _, pod := range list.Items {
		state := string(pod.Status.Phase)
		for _, c := range pod.Status.ContainerStatuses {
			if end := c.State.Terminated; end != nil && strings.TrimSpace(end.Message) == word {
				return nil
			} else if wait := c.State.Waiting; wait != nil {
				state = fmt.Sprintf("waiting (%s %s)", wait.Reason, wait.Message)
			}
		}
		states = append(states, pod.Name+" is "+state)
	}
	return errors.New(strings.Join(states, ", "))
}
