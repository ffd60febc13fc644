//go:build linux

package resident

import (
	"context"
	"log"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

func (s *server) ControlCloud(_ None, _ *None) error {
	config, err := AdminConfig(s.status.File(Kubeconfig))
	if err != nil {
		return err
	}
	client, err := typedv1.NewForConfig(config)
	if err != nil {
		return err
	}
	s.controlling.Do(func() {
		go func() {
			// An informer would back off for up to half a minute while there is no API server yet.
			for ; ; time.Sleep(100 * time.Millisecond) {
				s.followNodes(client.Nodes())
			}
		}()
	})
	return nil
}

// followNodes is the cloud's route and node lifecycle controllers, for as long as
// one watch lasts. That is not long: each begins with every Node, which is how
// changes to the hosts, and a restored etcd, are noticed.
func (s *server) followNodes(nodes typedv1.NodeInterface) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	watcher, err := nodes.Watch(ctx, metav1.ListOptions{TimeoutSeconds: new(int64(2))})
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		node, ok := event.Object.(*corev1.Node)
		if !ok {
			return
		}
		var ranges []netip.Prefix
		for _, text := range node.Spec.PodCIDRs {
			if pods, err := netip.ParsePrefix(text); err == nil && event.Type != watch.Deleted {
				ranges = append(ranges, pods)
			}
		}
		if err := s.network.RoutePods(node.Name, ranges); err != nil {
			log.Print(err)
		}
		if event.Type != watch.Deleted && s.isGone(node.Name) {
			_ = nodes.Delete(ctx, node.Name, *metav1.NewPreconditionDeleteOptions(string(node.UID))) // the next watch tries again
		}
	}
}
