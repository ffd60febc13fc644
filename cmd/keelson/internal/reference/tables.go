package reference

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"keelson/cmd/keelson/internal/apimodel"
)

// Tables returns a Markdown table for each part of the model, in the order in which a model names them.
func (c Comments) Tables() string {
	var text strings.Builder
	machines := reflect.TypeFor[apimodel.Machines]()
	shared := c.fields(machines)
	parts := []reflect.Type{reflect.TypeFor[apimodel.Model]()}
	link := func(t reflect.Type) string {
		if !slices.Contains(parts, t) {
			parts = append(parts, t)
		}
		return fmt.Sprintf("[%s](#%s)", t.Name(), strings.ToLower(t.Name()))
	}
	for i := 0; i < len(parts); i++ {
		part, fields := parts[i], c.fields(parts[i])
		fmt.Fprintf(&text, "\n### %s\n\n", part.Name())
		if f, inlines := part.FieldByName(machines.Name()); inlines && f.Anonymous {
			fmt.Fprintf(&text, "Also takes every key of %s.\n\n", link(machines))
			fields = slices.DeleteFunc(fields, func(f field) bool {
				return slices.ContainsFunc(shared, func(s field) bool { return s.key == f.key })
			})
		}
		text.WriteString("| Key | Type | Meaning |\n|---|---|---|\n")
		for _, f := range fields {
			kind := typeName(f.Type, link)
			if choices := f.Tag.Get("enum"); choices != "" {
				kind = "`" + strings.ReplaceAll(choices, ",", "`, `") + "`"
			}
			fmt.Fprintf(&text, "| `%s` | %s | %s |\n", f.key, kind, sentence(strings.TrimPrefix(f.description, f.key+" ")))
		}
	}
	return text.String()
}

var lowerCaseNames = []string{"azure", "containerd", "etcd", "https", "kube", "runc"}

// sentence makes "is the size." and "are the sizes." stand alone.
func sentence(rest string) string {
	for _, verb := range []string{"is ", "are "} {
		rest = strings.TrimPrefix(rest, verb)
	}
	if first := strings.FieldsFunc(rest, func(r rune) bool { return !unicode.IsLetter(r) })[0]; slices.Contains(lowerCaseNames, first) {
		return rest
	}
	return strings.ToUpper(rest[:1]) + rest[1:]
}

func typeName(t reflect.Type, link func(reflect.Type) string) string {
	switch t {
	case reflect.TypeFor[netip.Addr]():
		return "address"
	case reflect.TypeFor[netip.Prefix]():
		return "range"
	case reflect.TypeFor[apimodel.Secret]():
		return "secret"
	}
	switch t.Kind() {
	case reflect.Pointer:
		return typeName(t.Elem(), link)
	case reflect.Struct:
		return link(t)
	case reflect.Slice:
		return "list of " + typeName(t.Elem(), link)
	case reflect.Map:
		return "map of " + typeName(t.Elem(), link)
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Float64:
		return "number"
	default:
		return "text"
	}
}
