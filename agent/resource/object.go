package resource

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/agent/wait"
)

// appliedKey annotates an object with a digest of what was applied. Comparing
// fields cannot show that one has been dropped from the plan; this does.
const appliedKey = "keelson.io/applied"

// An Object is in the API with at least these fields. Others' fields are left alone.
type Object struct {
	API    *kube.Client
	Object kube.Object
	// Fields returns what is set in an object, as JSON has it.
	Fields func(any) map[string]any
	// Absent deletes the object instead.
	Absent bool
}

// Spec implements plan.Resource.
func (o Object) Spec() plan.Spec {
	name := o.Object.GetObjectKind().GroupVersionKind().Kind + " " + path.Join(o.Object.GetNamespace(), o.Object.GetName())
	if o.Absent {
		name = "no " + name
	}
	return plan.Spec{Name: name, Effect: plan.OverSocket}
}

// Observe implements plan.Resource.
func (o Object) Observe(ctx context.Context, _ plan.Env) (*plan.Change, error) {
	at := kube.Path(o.Object)
	var live any
	exists, err := get(ctx, o.API, at, &live)
	switch {
	case err != nil || o.Absent && !exists:
		return nil, err
	case o.Absent:
		return deletion(o.API, at), nil
	}

	plain, err := json.Marshal(o.Object)
	if err != nil {
		return nil, err
	}
	marked, _ := o.Object.DeepCopyObject().(kube.Object)
	marked.SetAnnotations(map[string]string{appliedKey: fmt.Sprintf("%.8x", sha256.Sum256(plain))})
	fields := o.Fields(marked)
	if contains(live, fields) {
		return nil, nil
	}
	summary := "create"
	if exists {
		summary = "update"
	}
	return &plan.Change{Summary: summary, Apply: func(ctx context.Context) error {
		body, err := json.Marshal(fields)
		if err != nil {
			return err
		}
		return wait.Brisk.Until(ctx, func() error { return o.API.Apply(ctx, at, body) })
	}}, nil
}

// contains reports whether a live value has all that is wanted. The server adds
// defaults, and users add their own fields and list items.
func contains(live, wanted any) bool {
	switch wanted := wanted.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		for key, value := range wanted {
			if !contains(fields[key], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		return !slices.ContainsFunc(wanted, func(want any) bool {
			return !slices.ContainsFunc(items, func(item any) bool { return contains(item, want) })
		})
	}
	return wanted == nil || live == wanted
}

func get(ctx context.Context, api *kube.Client, at string, out any) (exists bool, err error) {
	err = wait.Brisk.Until(ctx, func() (err error) {
		exists, err = api.Get(ctx, at, out)
		return err
	})
	return exists, err
}

func deletion(api *kube.Client, at string) *plan.Change {
	return &plan.Change{Summary: "delete " + path.Base(at), Apply: func(ctx context.Context) error {
		return wait.Brisk.Until(ctx, func() error { return api.Delete(ctx, at) })
	}}
}

// RevokedTokens deletes the bootstrap tokens that Keelson made and the config no longer has.
type RevokedTokens struct {
	API *kube.Client
	// Selector matches what Keelson made.
	Selector string
	Keep     []kube.Object
}

// Spec implements plan.Resource.
func (RevokedTokens) Spec() plan.Spec {
	return plan.Spec{Name: "no other bootstrap tokens", Effect: plan.OverSocket}
}

// Observe implements plan.Resource.
func (r RevokedTokens) Observe(ctx context.Context, _ plan.Env) (*plan.Change, error) {
	const secrets = "/api/v1/namespaces/kube-system/secrets"
	var list metav1.PartialObjectMetadataList
	if _, err := get(ctx, r.API, secrets+"?labelSelector="+url.QueryEscape(r.Selector), &list); err != nil {
		return nil, err
	}
	keep := map[string]bool{}
	for _, token := range r.Keep {
		keep[token.GetName()] = true
	}
	var changes []*plan.Change
	for _, secret := range list.Items {
		if strings.HasPrefix(secret.Name, "bootstrap-token-") && !keep[secret.Name] {
			changes = append(changes, deletion(r.API, path.Join(secrets, secret.Name)))
		}
	}
	return together(changes...), nil
}
