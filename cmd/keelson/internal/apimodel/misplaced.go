package apimodel

import (
	"reflect"
	"regexp"
	"strings"
	"sync"

	"keelson/agent/input"
)

// homes lists the objects that have a key, by the key in lower case.
var homes = sync.OnceValue(func() map[string][]string {
	all := map[string][]string{}
	var walk func(t reflect.Type, path string)
	walk = func(t reflect.Type, path string) {
		switch t.Kind() {
		case reflect.Pointer:
			walk(t.Elem(), path)
		case reflect.Slice:
			walk(t.Elem(), path+"[n]")
		case reflect.Struct:
			for _, field := range reflect.VisibleFields(t) {
				if key := keyOf(field); key != "" {
					all[strings.ToLower(key)] = append(all[strings.ToLower(key)], path)
					walk(field.Type, input.Join(path, key))
				}
			}
		}
	}
	walk(reflect.TypeFor[Properties](), "properties")
	return all
})

var listIndex = regexp.MustCompile(`\[\d+\]`)

// pointToHomes says where an unknown key belongs, if it was placed too high or
// only one object has it.
func pointToHomes(problems input.Problems) {
	const unknown, mostNamed = "unknown field", 3
	for i, p := range problems {
		if !strings.HasPrefix(p.Message, unknown) {
			continue
		}
		dot := strings.LastIndex(p.Path, ".")
		parent, all := listIndex.ReplaceAllString(p.Path[:dot+1], "[n]"), homes()[strings.ToLower(p.Path[dot+1:])]
		var beneath []string
		for _, home := range all {
			if strings.HasPrefix(home, parent) || len(all) == 1 && p.Message == unknown {
				beneath = append(beneath, home)
			}
		}
		if len(beneath) > 0 && len(beneath) <= mostNamed {
			problems[i].Message = unknown + " here; it belongs in " + strings.Join(beneath, " or ")
		}
	}
}
