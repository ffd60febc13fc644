//go:build linux

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
	"keelson/test/lab/layout"
)

// sizes returns the numbers of masters to try: one, or in a soak run both.
func sizes(usual int) []int {
	if labtest.Soak() {
		return []int{3, 5}
	}
	return []int{usual}
}

func TestAvailabilitySetMastersFoundOneClusterAtAnyPace(t *testing.T) {
	for _, count := range sizes(3) {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			l := labtest.Start(t)
			must(t, l.Deploy(t.Context(), labtest.Generate(t, "examples/minimal.json", "--set", fmt.Sprint("masterProfile.count=", count))))
			all := masters(t, l)
			// All but the first master start, the last of them first. Though they are a majority, they wait.
			early := make(chan []lab.Result)
			go func() {
				early <- together(all[1:], func(n node) lab.Result {
					time.Sleep(time.Duration(count-1-slices.Index(all, n)) * time.Second)
					return n.extension()
				})
			}()
			for _, n := range all[1:] {
				n.awaitLog(all[0].Address.String() + " is silent")
			}
			if slices.Contains(together(all, node.isBlank), false) {
				t.Error("a cluster was founded beside a silent master")
			}
			wantSuccess(t, append([]lab.Result{all[0].extension()}, <-early...)...)
			w := newWriter(t, l)
			wantWhole(t, l)
			must(t, l.Provision(t.Context(), nodeOf(t, l, "workers").Host))
			must(t, l.Check(t.Context()))
			w.wantNoneLost(t)
		})
	}
}

// TestMastersGrowFromOneToFive applies an edited model at the same version.
func TestMastersGrowFromOneToFive(t *testing.T) {
	l, ctx := labtest.Start(t), t.Context()
	d := dayTwoOn(t, l, labtest.Generate(t, "examples/minimal.json"))
	must(t, l.Deploy(ctx, d.dir))
	must(t, l.Provision(ctx))
	must(t, l.ExposeService(ctx))
	w, cluster := newWriter(t, l), wantWhole(t, l)
	for _, count := range sizes(5) {
		saved := string(fixture.Must(os.ReadFile(d.savedModel())))
		edited := regexp.MustCompile(`("dnsPrefix": "minimal",\s*"count": )\d`).ReplaceAllString(saved, fmt.Sprint("${1}", count))
		must(t, os.WriteFile(d.savedModel(), []byte(edited), 0o600))
		ended := d.mustLive(upgradeTime, "upgrade", "--set", fmt.Sprintf("agentPoolProfiles[0].customNodeLabels.masters=%d,tags.masters=%[1]d", count),
			"--set", kubernetesConfig+"authorizedIPRanges[0]="+layout.Operator.String()+"/32")
		if wantWhole(t, l) != cluster || len(masters(t, l)) != count {
			t.Fatal("it is not the same cluster, grown")
		}
		if nodes := d.requireReady(count + 1); nodes[count].Labels["masters"] != fmt.Sprint(count) || strings.Contains(ended.stderr, ": draining") {
			t.Errorf("a machine was drained, or the worker's labels are %v", nodes[count].Labels)
		}
		w.wantNoneLost(t)
		must(t, l.CheckService(ctx))
	}

	group := fixture.Must(l.Call(ctx, http.MethodGet, labGroupID+"/providers/Microsoft.Network/networkSecurityGroups?api-version=2024-01-01", ""))
	if text := strings.Join(strings.Fields(string(group)), ""); !strings.Contains(text, `"masters":"5"`) || !strings.Contains(text, layout.Operator.String()) {
		t.Errorf("the security group lacks the tag or the range: %s", text)
	}
	outsider := kubernetes.NewForConfigOrDie(fixture.Must(l.ThroughFrom(ctx, layout.Outsider)))
	brief, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if _, err := outsider.CoreV1().Nodes().List(brief, metav1.ListOptions{}); err == nil {
		t.Error("an address outside the new ranges reaches the API")
	}
	d.live(time.Minute, "upgrade", "--set", "masterProfile.count=3").require(t, 238, "can only grow")
	must(t, l.Check(ctx))
}
