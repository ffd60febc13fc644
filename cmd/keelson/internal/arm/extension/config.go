package extension

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"keelson/agent/config"
	"keelson/cmd/keelson/internal/arm/expr"
)

// withBlanks returns a node config with a blank in each slot. The agent reads
// "!!binary" and base64 for any scalar, so what fills a blank needs no quoting.
//
// With withhold, every secret is a blank too, which the form leaves unfilled:
// those are returned apart, each with its late value or its own text in base64.
func withBlanks(node *config.Node, slots []Slot, withhold bool) (form, []secret) {
	// A marker that the user's own text also holds is lengthened until it is unique.
	for fence := "__"; ; fence += "_" {
		var f form
		var secrets []secret
		var markers []string
		mark := func(name string) string {
			markers = append(markers, fence+name+fence)
			return markers[len(markers)-1]
		}

		n := clone(reflect.ValueOf(node), keep).Interface().(*config.Node)
		for _, slot := range slots {
			marker := mark(slot.Name)
			slot.Set(n, marker)
			if withhold && slot.Secret {
				secrets = append(secrets, secret{marker: marker, late: &slot.Encoded})
			} else {
				f.blanks = append(f.blanks, blank{marker, slot.Encoded})
			}
		}
		if withhold {
			n = clone(reflect.ValueOf(n), func(text string) string {
				if text == "" || slices.Contains(markers, text) {
					return text
				}
				marker := mark(fmt.Sprint("secret", len(secrets)))
				secrets = append(secrets, secret{marker: marker, encoded: encode(text)})
				return marker
			}).Interface().(*config.Node)
		}

		f.text = string(n.Marshal())
		if slices.ContainsFunc(markers, func(marker string) bool { return strings.Count(f.text, marker) > 1 }) {
			continue
		}
		for _, marker := range markers {
			f.text = strings.Replace(f.text, marker, "!!binary "+marker, 1)
		}
		return f, secrets
	}
}

type secret struct {
	marker, encoded string
	late            *Late
}

func keep(text string) string { return text }

// clone copies a value deeply, passing each config.Secret through change. Going
// by type covers the secrets that the config gains later, too.
func clone(v reflect.Value, change func(string) string) reflect.Value {
	out := reflect.New(v.Type()).Elem()
	out.Set(v)
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[config.Secret]():
		out.SetString(change(v.String()))
	case v.IsZero():
	case kind == reflect.Pointer:
		out.Set(clone(v.Elem(), change).Addr())
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if out.Field(i).CanSet() {
				out.Field(i).Set(clone(v.Field(i), change))
			}
		}
	case kind == reflect.Slice:
		out.Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
		for i := range v.Len() {
			out.Index(i).Set(clone(v.Index(i), change))
		}
	case kind == reflect.Map:
		out.Set(reflect.MakeMap(v.Type()))
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			out.SetMapIndex(key, clone(v.MapIndex(key), change))
		}
	}
	return out
}

// PEMOrBase64 returns a Key Vault secret in base64. aks-engine had people store
// certificates and keys that way; plain PEM works too.
func PEMOrBase64(l Late) Late {
	oneLine := l.Value
	for _, lineEnd := range []expr.Value{"\n", "\r"} {
		oneLine = expr.Call("replace", oneLine, lineEnd, "")
	}
	encoded := l.Encoded()
	return Late{expr.Call("if", expr.Call("contains", l.Value, "-----"), encoded.Value, oneLine), encoded.Size}
}
