package kube

import (
	"context"
	"encoding/json"
	"path"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// An Object is an API object whose apiVersion and kind are set.
type Object interface {
	metav1.Object
	runtime.Object
}

// Path returns where the API keeps an object or, if it has no name, its kind.
func Path(o Object) string {
	resource, _ := meta.UnsafeGuessKindToResource(o.GetObjectKind().GroupVersionKind())
	at := path.Join("/apis", resource.Group, resource.Version)
	if resource.Group == "" {
		at = path.Join("/api", resource.Version)
	}
	if o.GetNamespace() != "" {
		at = path.Join(at, "namespaces", o.GetNamespace())
	}
	return path.Join(at, resource.Resource, o.GetName())
}

// Get decodes what is at a path into out, and reports whether anything is.
func (c *Client) Get(ctx context.Context, at string, out any) (bool, error) {
	body, err := c.do(ctx, func(r *rest.RESTClient) *rest.Request { return r.Get().RequestURI(at) })
	if apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, c.name(err)
	}
	return true, json.Unmarshal(body, out)
}

// Apply makes an object's fields Keelson's, by server-side apply. A field that the
// server does not know is an error.
func (c *Client) Apply(ctx context.Context, at string, object []byte) error {
	_, err := c.do(ctx, func(r *rest.RESTClient) *rest.Request {
		return r.Patch(types.ApplyPatchType).AbsPath(at).Body(object).
			Param("fieldManager", "keelson").Param("force", "true").Param("fieldValidation", "Strict")
	})
	return c.name(err)
}

// Delete removes what is at a path, if anything is.
func (c *Client) Delete(ctx context.Context, at string) error {
	_, err := c.do(ctx, func(r *rest.RESTClient) *rest.Request { return r.Delete().AbsPath(at) })
	if apierrors.IsNotFound(err) {
		return nil
	}
	return c.name(err)
}

// Authenticate returns nil if the API server knows this client's user.
func (c *Client) Authenticate(ctx context.Context) error {
	review := &authenticationv1.SelfSubjectReview{TypeMeta: metav1.TypeMeta{APIVersion: "authentication.k8s.io/v1", Kind: "SelfSubjectReview"}}
	body, err := json.Marshal(review)
	if err == nil {
		_, err = c.do(ctx, func(r *rest.RESTClient) *rest.Request {
			return r.Post().AbsPath(Path(review)).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
		})
	}
	if apierrors.IsForbidden(err) {
		return nil // it knows the user, and has yet to make its default roles
	}
	return c.name(err)
}
