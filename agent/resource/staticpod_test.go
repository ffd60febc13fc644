package resource

import (
	"testing"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/test/fixture"
)

func TestAPodThatWasOfferedAgainIsNoDrift(t *testing.T) {
	const manifest = "/pod.yaml"
	env := plan.Env{Host: &host.Host{Root: t.TempDir(), Log: zap.NewNop()}}
	changed := func(arg string) int {
		result := plan.Runner{Host: env.Host, Watcher: unwatched{}}.Run(t.Context(), &plan.Plan{Steps: []plan.Step{{ID: "step", Resources: []plan.Resource{StaticPod{
			Path: manifest, Render: func(value any) []byte { return fixture.Must(yaml.Marshal(value)) },
			Pod: &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Args: []string{arg}}}}},
		}}}}})
		if result.Failure != nil {
			t.Fatalf("%+v", *result.Failure)
		}
		return result.Changed
	}
	for _, arg := range []string{"--first", "--second"} {
		if changed(arg) != 1 {
			t.Fatalf("the pod with %s is not written", arg)
		}
		for range mostOffers {
			before := fixture.Must(revisionIn(env, manifest))
			offered := fixture.Must(offerAgain(env, manifest, before))
			if now := fixture.Must(revisionIn(env, manifest)); now != offered || now == before || changed(arg) != 0 {
				t.Fatalf("%s was offered as %s, and the file had %s; or a run took that for drift", before, offered, now)
			}
		}
	}
}
