//go:build linux

package controlplane

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keelson/agent/config"
	"keelson/certs"
	"keelson/test/apiserver"
	"keelson/test/fixture"
)

func with(n *config.Node, addons ...config.Addon) *config.Node {
	n.ControlPlane.Addons = addons
	return n
}

const (
	system      = "/api/v1/namespaces/kube-system/"
	deployments = "/apis/apps/v1/namespaces/kube-system/deployments/"
)

func TestAddons(t *testing.T) {
	s := apiserver.Start(t, everything())
	for _, part := range []struct {
		name string
		run  func(cluster)
	}{
		{"every standard one passes strict validation, and goes when it is off", standardAddons},
		{"config and containers are followed, and edits undone", configuredAddons},
		{"what someone else made is left alone", foreignObjects},
		{"a user's manifest goes without its data", ownManifest},
		{"a manifest that cannot work fails at once", refusedManifests},
	} {
		t.Run(part.name, func(t *testing.T) { part.run(cluster{s, t}) })
	}
}

func standardAddons(c cluster) {
	c.converge(everything())
	made := map[string]int{}
	for _, kind := range []string{"deployments", "daemonsets"} {
		var list metav1.PartialObjectMetadataList
		fixture.Must(c.As(certs.Admin).Get(c.t.Context(), "/apis/apps/v1/"+kind, &list))
		for _, item := range list.Items {
			made[item.Annotations["keelson.io/addon"]]++
		}
	}
	var off []config.Addon
	for _, name := range config.StandardAddons {
		off = append(off, config.Addon{Name: name, Disabled: true})
		if podless := []string{config.AuditPolicyAddon, config.MasqueradeAddon, config.CloudProviderAddon}; (made[name] == 0) != slices.Contains(podless, name) {
			c.t.Errorf("%s has %d workloads", name, made[name])
		}
	}
	// The cloud controller cannot run without its rights.
	c.converge(with(fixture.Master(), off...))
	if left := fixture.Must(c.Client().AppsV1().DaemonSets("").List(c.t.Context(), metav1.ListOptions{})).Items; len(left) > 0 {
		c.t.Errorf("%s is left", left[0].Name)
	}
	c.wantPresent(false, deployments+"coredns", deployments+"metrics-server", system+"secrets/metrics-server-tls",
		"/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.metrics.k8s.io", "/apis/rbac.authorization.k8s.io/v1/clusterroles/keelson:coredns")
}

func configuredAddons(c cluster) {
	n := with(fixture.Master(), config.Addon{
		Name: "coredns", Config: map[string]config.Secret{"min-replicas": "3"},
		Containers: []config.Container{{Name: "coredns", Image: "example.test/dns:1", CPULimits: "0.05", MemoryRequests: "1Gi"}},
	}, config.Addon{Name: "metrics-server", CreateOnly: true})
	c.converge(n)
	dns := fixture.Must(c.Client().AppsV1().Deployments("kube-system").Get(c.t.Context(), "coredns", metav1.GetOptions{}))
	got := dns.Spec.Template.Spec.Containers[0]
	if r := got.Resources; *dns.Spec.Replicas != 3 || got.Image != "example.test/dns:1" || r.Requests.Cpu().String() != "50m" || r.Limits.Memory().String() != "1Gi" {
		c.t.Errorf("%d of %s with %v", *dns.Spec.Replicas, got.Image, r)
	}

	c.edit(deployments+"coredns", `{"spec": {"replicas": 7}}`)
	c.edit(deployments+"metrics-server", `{"spec": {"replicas": 7}}`)
	c.edit(system+"configmaps/coredns-custom", `{"data": {"Corefile": "example.test {}"}}`)
	if changed := c.converge(n); !strings.Contains(changed, "-  replicas: 7\n+  replicas: 3") || strings.Count(changed, ": update") != 1 {
		c.t.Errorf("changed:\n%s", changed)
	}
	c.converge(with(n, config.Addon{Name: "coredns", Disabled: true}))
	c.wantPresent(true, system+"configmaps/coredns-custom")
}

func foreignObjects(c cluster) {
	theirs := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "coredns"}, Data: map[string]string{"Corefile": "theirs"}}
	maps := c.Client().CoreV1().ConfigMaps("kube-system")
	fixture.Must(maps.Create(c.t.Context(), theirs, metav1.CreateOptions{}))
	if result := c.Apply(fixture.Master(), time.Minute); result.Failure != nil || len(result.Warnings) != 1 || result.Warnings[0].ID != "object-taken" {
		c.t.Errorf("failure %v, warnings %v", result.Failure, result.Warnings)
	}
	c.converge(with(fixture.Master(), config.Addon{Name: "coredns", Disabled: true}))
	if now := fixture.Must(maps.Get(c.t.Context(), "coredns", metav1.GetOptions{})); now.Data["Corefile"] != "theirs" {
		c.t.Errorf("it holds %v", now.Data)
	}
	if err := maps.Delete(c.t.Context(), "coredns", metav1.DeleteOptions{}); err != nil {
		c.t.Fatal(err)
	}
}

// shop has its kinds in the wrong order, and values that the server writes in another way.
const shop = `
apiVersion: example.test/v1
kind: Mouse
metadata: {name: db, namespace: shop}
---
# a comment, and no object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: mice.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Mouse, plural: mice}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Secret, metadata: {name: password, namespace: shop}, stringData: {word: plantedword}}
- {apiVersion: v1, kind: Secret, metadata: {name: filled, namespace: shop}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: plain, annotations: {mine: kept}}, data: {big: "9007199254740993"}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: adopted, namespace: default, labels: {shop: here}}}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: example.test/disk, parameters: {tier: one}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data, namespace: shop}
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 0.5Gi}}}
- {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  paused: false
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, resources: {limits: {cpu: 1}}}]}}
`

func ownManifest(c cluster) {
	const in = "/api/v1/namespaces/shop/"
	fixture.Must(c.Client().CoreV1().ConfigMaps("default").Create(c.t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "adopted"}}, metav1.CreateOptions{}))
	c.converge(with(fixture.Master(), config.Addon{Name: "shop", Manifest: shop}))
	if plain := c.object(system + "configmaps/plain"); plain == nil || plain.GetAnnotations()["mine"] != "kept" {
		c.t.Errorf("an object without a namespace: %v", plain)
	}
	c.edit(in+"secrets/filled", `{"stringData": {"key": "made in the cluster"}}`)

	// Under another name, with another password, and with a class whose parameters cannot change.
	edited := config.Secret(strings.NewReplacer("plantedword", "plantedother", "tier: one", "tier: two").Replace(shop))
	changed := c.converge(with(fixture.Master(), config.Addon{Name: "store", Manifest: edited}))
	var class storagev1.StorageClass
	fixture.Must(c.As(certs.Admin).Get(c.t.Context(), "/apis/storage.k8s.io/v1/storageclasses/fast", &class))
	if strings.Contains(changed, "planted") || strings.Contains(changed, "cGxhbnRlZ") || strings.Contains(changed, "delete") || class.Parameters["tier"] != "two" {
		c.t.Errorf("the class has %v; changed:\n%s", class.Parameters, changed)
	}

	c.converge(fixture.Master())
	c.wantPresent(false, "/apis/apps/v1/namespaces/shop/deployments/web", in+"secrets/password", system+"configmaps/plain", "/apis/storage.k8s.io/v1/storageclasses/fast")
	c.wantPresent(true, "/api/v1/namespaces/shop", in+"persistentvolumeclaims/data", in+"secrets/filled", "/apis/example.test/v1/namespaces/shop/mice/db",
		"/apis/apps/v1/namespaces/shop/statefulsets/db", "/api/v1/namespaces/default/configmaps/adopted")
}

func refusedManifests(c cluster) {
	for manifest, evidence := range map[config.Secret]string{
		`{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: old}}`:  "has no PodSecurityPolicy in policy/v1beta1",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: typo}, date: {a: b}}`:       ".date: field not declared",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: number}, data: {port: 80}}`: "expected string",
		`{apiVersion: v1, kind: Service, metadata: {name: portless}}`:                   "spec.ports: Required",
	} {
		// A wait would end as the deadline's, long after the test's own.
		result := c.Apply(with(fixture.Master(), config.Addon{Name: "mine", Manifest: manifest}), time.Hour)
		if f := result.Failure; f == nil || f.ID != "object-rejected" || f.Step != "addon.mine" || !strings.Contains(f.Evidence, evidence) {
			c.t.Errorf("%s: got %+v, want %q", manifest.Reveal(), f, evidence)
		}
	}
}
