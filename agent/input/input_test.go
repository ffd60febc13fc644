package input_test

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"keelson/agent/input"
	"keelson/test/fixture"
)

type sample struct {
	Name    string            `yaml:"name"`
	Count   *int              `yaml:"count"`
	On      bool              `yaml:"on"`
	Address netip.Addr        `yaml:"address"`
	Tags    map[string]string `yaml:"tags"`
	Pools   []struct {
		Size int `yaml:"size"`
	} `yaml:"pools"`
}

func bind(t *testing.T, binder input.Binder, text string) []string {
	t.Helper()
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	var s sample
	return binder.Bind(document.Content[0], &s).Lines()
}

func TestTheFieldsTypeDecidesWhatAScalarMeans(t *testing.T) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(`{name: 1.30, count: "010", on: "True", tags: {a: 007, b: no, c: !!binary IiRcCg==}}`), &document); err != nil {
		t.Fatal(err)
	}
	var got sample
	if problems := (input.Binder{Tag: "yaml"}).Bind(document.Content[0], &got); problems != nil {
		t.Fatal(problems)
	}
	if got.Name != "1.30" || *got.Count != 10 || !got.On {
		t.Errorf("got %q, %d, %v; want 1.30, 10, true", got.Name, *got.Count, got.On)
	}
	if diff := cmp.Diff(map[string]string{"a": "007", "b": "no", "c": "\"$\\\n"}, got.Tags); diff != "" {
		t.Error(diff)
	}
}

func TestEveryProblemIsListedWithItsPath(t *testing.T) {
	got := bind(t, input.Binder{Tag: "yaml"}, `namme: x
count: 1.5
on: maybe
address: [10.0.0.1]
pools:
- size: &a 1
- {size: *a, colour: red}
tags: {a: b, a: c, d: !secret e}
`)
	want := []string{
		`namme (line 1): unknown field; did you mean "name"?`,
		`count (line 2): expected a whole number, found "1.5"`,
		`on (line 3): expected true or false, found "maybe"`,
		`address (line 4): expected a single value, found a list`,
		`pools[1].size (line 7): aliases are not supported: write the value out, or quote it if it starts with *`,
		`pools[1].colour (line 7): unknown field`,
		`tags.a (line 8): already set on line 8; keep one`,
		`tags.d (line 8): a value that starts with ! must be quoted`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestKeysInTwoCasesAreARepeat(t *testing.T) {
	got := bind(t, input.Binder{Tag: "yaml", FoldCase: true}, "NAME: a\nname: b\n")
	if diff := cmp.Diff([]string{"name (line 2): already set on line 1; keep one"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestMergeDropsWhatFollowsFromAnEarlierProblem(t *testing.T) {
	problems := input.Problems{{Path: "a.b", Message: "unreadable"}}
	problems.Merge(input.Problems{{Path: "a.b"}, {Path: "a.b[0].c"}, {Path: "a.bc", Message: "kept"}, {Message: "kept too"}})
	if diff := cmp.Diff([]string{"a.b: unreadable", "a.bc: kept", "kept too"}, problems.Lines()); diff != "" {
		t.Error(diff)
	}
}

func TestReadFile(t *testing.T) {
	const text = "name: café\n"
	utf16 := fixture.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
	for name, c := range map[string]struct{ saved, fault string }{
		"plain": {saved: text}, "with a BOM": {saved: "\ufeff" + text}, "UTF-16": {saved: utf16},
		"Latin-1":   {"name: caf\xe9\n", "save it as UTF-8"},
		"too large": {strings.Repeat("#", 1025), "limit of 1 KiB"},
	} {
		file := filepath.Join(t.TempDir(), "f")
		if err := os.WriteFile(file, []byte(c.saved), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := input.ReadFile(file, 1024)
		if c.fault == "" && string(got) != text || c.fault != "" && (err == nil || !strings.Contains(err.Error(), c.fault)) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
