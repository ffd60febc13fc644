package resource

import (
	"context"
	"encoding/json"
	"net/url"
	"path"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"keelson/agent/kube"
)

// A Listing reads Keelson's own objects once in a run, a whole collection at a time. That costs
// the API server less than asking for each does. No change is ever made on its word.
type Listing struct {
	API *kube.Client
	// Selector matches what Keelson made.
	Selector string

	collections sync.Map
}

// find returns what was at a path, or nil. known is false if the collection could not be read.
func (l *Listing) find(ctx context.Context, at string, kind schema.GroupVersionKind) (_ *unstructured.Unstructured, known bool) {
	if l == nil {
		return nil, false
	}
	objects := l.all(ctx, path.Dir(at), kind)
	return objects[path.Base(at)], objects != nil
}

// all returns what was in a collection, by name, or nil if it could not be read.
func (l *Listing) all(ctx context.Context, collection string, kind schema.GroupVersionKind) map[string]*unstructured.Unstructured {
	once, _ := l.collections.LoadOrStore(collection, sync.OnceValue(func() map[string]*unstructured.Unstructured {
		objects := map[string]*unstructured.Unstructured{}
		if _, err := kube.List(ctx, l.API, collection+"?labelSelector="+url.QueryEscape(l.Selector), func(item *json.RawMessage) {
			if o := new(unstructured.Unstructured); kjson.Unmarshal(*item, &o.Object) == nil {
				o.SetGroupVersionKind(kind) // which only the list states
				objects[o.GetName()] = o
			}
		}); err != nil {
			return nil // asking for the object names the cause
		}
		return objects
	}))
	return once.(func() map[string]*unstructured.Unstructured)()
}
