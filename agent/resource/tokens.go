package resource

import (
	"context"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keelson/agent/kube"
	"keelson/agent/plan"
)

// RevokedTokens deletes the bootstrap tokens that Keelson made and the config no longer has.
type RevokedTokens struct {
	API *kube.Client
	// Listing says what Keelson made, and may show that there is nothing to do.
	Listing *Listing
	Keep    []kube.Object
}

// Spec implements plan.Resource.
func (RevokedTokens) Spec() plan.Spec {
	return plan.Spec{Name: "no other bootstrap tokens", Effect: plan.OverSocket}
}

// Observe implements plan.Resource.
func (r RevokedTokens) Observe(ctx context.Context, _ plan.Env) (*plan.Change, error) {
	const secrets = "/api/v1/namespaces/kube-system/secrets"
	revoked := func(name string) bool {
		return strings.HasPrefix(name, "bootstrap-token-") && !slices.ContainsFunc(r.Keep, func(o kube.Object) bool { return o.GetName() == name })
	}
	listed := r.Listing.all(ctx, secrets, corev1.SchemeGroupVersion.WithKind("Secret"))
	if listed != nil && !slices.ContainsFunc(slices.Collect(maps.Keys(listed)), revoked) {
		return nil, nil
	}
	var list metav1.PartialObjectMetadataList
	if _, err := get(ctx, r.API, secrets+"?labelSelector="+url.QueryEscape(r.Listing.Selector), &list); err != nil {
		return nil, err
	}
	var changes []*plan.Change
	for _, secret := range list.Items {
		if revoked(secret.Name) {
			changes = append(changes, deletion(r.API, path.Join(secrets, secret.Name)))
		}
	}
	return together(changes...), nil
}
