//go:build linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"

	"keelson/test/fixture"
	"keelson/test/lab"
)

// A writer makes objects through a load balancer, five a second, and remembers each
// one that the API acknowledged.
type writer struct {
	maps typed.ConfigMapInterface
	stop func()

	mu           sync.Mutex
	sent         int
	acknowledged []string
	// refused has the writes that failed twice running.
	refused []error
}

func newWriter(t *testing.T, l *lab.Lab) *writer {
	config := fixture.Must(l.Through(t.Context(), lab.PublicBalancer))
	config.QPS, config.Timeout = -1, 10*time.Second
	w := &writer{maps: fixture.Must(kubernetes.NewForConfig(config)).CoreV1().ConfigMaps("default")}
	w.start()
	t.Cleanup(func() { w.stop() })
	return w
}

func (w *writer) start() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for tick := time.Tick(200 * time.Millisecond); ctx.Err() == nil; <-tick {
			w.write()
		}
	})
	w.stop = func() {
		cancel()
		running.Wait()
	}
}

func (w *writer) write() {
	w.sent++
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("write-", w.sent)}}
	_, err := w.maps.Create(context.Background(), object, metav1.CreateOptions{})
	if err != nil {
		if _, err = w.maps.Create(context.Background(), object, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
			err = nil
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		w.acknowledged = append(w.acknowledged, object.Name)
	} else {
		w.refused = append(w.refused, fmt.Errorf("%s: %w", time.Now().Format(time.TimeOnly), err))
	}
}

// tally returns the acknowledged writes, and those refused since it was last called.
func (w *writer) tally() (acknowledged []string, refused []error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	refused, w.refused = w.refused, nil
	return w.acknowledged, refused
}

func (w *writer) stored(t *testing.T) (names map[string]bool, revision string) {
	t.Helper()
	eventually(t, func() error {
		list, err := w.maps.List(t.Context(), metav1.ListOptions{})
		if err == nil {
			names, revision = map[string]bool{}, list.ResourceVersion
			for _, item := range list.Items {
				names[item.Name] = true
			}
		}
		return err
	})
	return names, revision
}

// wantNoneLost waits for one more write to be acknowledged, and then looks for all.
func (w *writer) wantNoneLost(t *testing.T) (refused []error) {
	t.Helper()
	before, refused := w.tally()
	var acknowledged []string
	eventually(t, func() error {
		var more []error
		acknowledged, more = w.tally()
		if refused = append(refused, more...); len(acknowledged) == len(before) {
			return fmt.Errorf("no write is acknowledged: %v", refused)
		}
		return nil
	})
	stored, _ := w.stored(t)
	for _, name := range acknowledged {
		if !stored[name] {
			t.Fatalf("%s was acknowledged, and is lost", name)
		}
	}
	t.Logf("%d writes acknowledged and none lost; %d refused in this part", len(acknowledged), len(refused))
	return refused
}

// wantAllServed is wantNoneLost for a time in which the API may refuse no write.
func (w *writer) wantAllServed(t *testing.T) {
	t.Helper()
	if refused := w.wantNoneLost(t); len(refused) > 0 {
		t.Errorf("the API did not serve throughout: %v", errors.Join(refused...))
	}
}
