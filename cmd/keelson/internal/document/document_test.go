package document

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

func mustParse(t *testing.T, text string) Node {
	t.Helper()
	root, problems := Parse(text)
	if problems != nil {
		t.Fatalf("Parse(%q): %v", text, problems)
	}
	return root
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "{\n\"url\": \"https://a/#b//c /* d */\",\n\"list\": [1.30, true],\n\"é\": \"😀\"\n}"
	inUTF16 := func(high, low int) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + clean)) {
			data = append(data, byte(unit>>high), byte(unit>>low))
		}
		return string(data)
	}
	want := string(Encode(mustParse(t, clean)))
	if !strings.Contains(want, "1.30") || !strings.Contains(want, "https://a/#b//c /* d */") {
		t.Fatalf("a value lost its text:\n%s", want)
	}
	for name, text := range map[string]string{
		"BOM":             "\ufeff" + clean,
		"UTF-16LE":        inUTF16(0, 8),
		"UTF-16BE":        inUTF16(8, 0),
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"# comments":      "# head\n" + strings.ReplaceAll(clean, "\n", " # it's \"x\"\n") + "#",
		"// comments, CR": strings.ReplaceAll(clean, "\n", "// x\r"),
		"block comments":  strings.ReplaceAll(clean, "\n", "/* x\n y */"),
		"trailing commas": strings.NewReplacer("]", ",]", "\n}", ",\n}").Replace(clean),
		"no-break spaces": strings.ReplaceAll(clean, "\n", "\n\u00a0"),
		"Python's True":   strings.ReplaceAll(clean, "true", "True"),
	} {
		file := filepath.Join(t.TempDir(), "model.json")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if root, problems := Read(file); problems != nil {
			t.Errorf("%s: %v", name, problems)
		} else if diff := cmp.Diff(want, string(Encode(root))); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestSyntaxErrorsNamePlaceAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "line 1, column 1: the file is empty",
		"apiVersion: vlabs":                    "line 1, column 1: expected a JSON object",
		"{\r\n\"a\": 1\r\n\"b\": 2}":           "line 3, column 1: expected a comma, or the } that closes line 1",
		`{"é": hunter2, "b": 1}`:               "line 1, column 7: expected a value, found text outside double quotes",
		`{"a": 'x'}`:                           "JSON's quotes are straight and double",
		`{“a”: 1}`:                             "JSON's quotes are straight and double",
		`{a: 1}`:                               "expected a key",
		`{"a" 1}`:                              "expected a colon",
		`{"a": 1.34.3}`:                        "text outside double quotes",
		`{"a": 010}`:                           "text outside double quotes",
		`{"a": [1,,2]}`:                        "column 10: expected a value",
		`{"a": "C:\Users"}`:                    `column 10: this is not one of JSON's escapes`,
		`{"a": "\ud83d"}`:                      "not one of JSON's escapes",
		"{\"a\": \"b\n}":                       "line 1, column 7: this text has no closing quote",
		`{"a": [1`:                             "but the file ends here",
		`{"a": 1} /* x`:                        "never closed",
		`{} {}`:                                "nothing after the last }",
		"{\x00\"\x00":                          "UTF-16 without a byte order mark",
		`{"a":` + strings.Repeat("[", 100_000): "limit of 32 levels",
		`{"a":[` + strings.Repeat("["+strings.Repeat("1,", 1000)+"],", 50): "limit of 50000 values",
		`{"a":[` + strings.Repeat("1,", MaxItems+1):                        "limit of 2000 items",
		`{"` + strings.Repeat("k", maxKey+1) + `": 1}`:                     "longer than the limit",
	} {
		_, problems := Parse(text)
		if got := problems.Error(); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("Parse(%.40q) = %q, want %q and no value", text, got, want)
		}
	}
}

func randomValue(r *rand.Rand, depth int) any {
	text := func() string {
		alphabet := []rune("a\"\\/#*,:{}[] \t\n\x00\u2028é😀<")
		runes := make([]rune, r.IntN(8))
		for i := range runes {
			runes[i] = alphabet[r.IntN(len(alphabet))]
		}
		return string(runes)
	}
	switch kind := r.IntN(7); {
	case depth == 0 || kind == 0 && depth < 5:
		object := map[string]any{}
		for range r.IntN(5) {
			object[text()] = randomValue(r, depth+1)
		}
		return object
	case kind == 1 && depth < 5:
		list := []any{}
		for range r.IntN(4) {
			list = append(list, randomValue(r, depth+1))
		}
		return list
	default:
		return []any{nil, true, r.NormFloat64() * 1e21, text(), text()}[r.IntN(5)]
	}
}

func TestAgreesWithTheStandardParser(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		want := randomValue(r, 0)
		text, _ := json.Marshal(want)
		var got any
		if err := json.Unmarshal(Encode(mustParse(t, string(text))), &got); err != nil || !cmp.Equal(want, got) {
			t.Fatalf("%s came back as %v (%v)", text, got, err)
		}
		// With one byte changed, what is still JSON must still be read.
		text[r.IntN(len(text))] = `"\,:{}[]0e `[r.IntN(11)]
		if _, problems := Parse(string(text)); problems != nil && json.Valid(text) && text[0] == '{' {
			t.Fatalf("%s: %v", text, problems)
		}
	}
}

func TestEditing(t *testing.T) {
	root := mustParse(t, `{"Keep": 1, "Old": {"a": [1, 2]}, "blank": ""}`)
	fresh := root.Get("new", "deep")
	fresh.Get("a").Set("1")
	fresh.Get("b").Append().Set("2")
	root.Get("blank", "x").Set("3")
	root.Get("KEEP", "blocked").Set("4")
	for item := range root.Get("old", "A").Children() {
		item.Remove()
	}
	got, _ := json.Marshal(root)
	if want := `{"Keep":1,"Old":{"a":[]},"blank":{"x":"3"},"new":{"deep":{"a":"1","b":["2"]}}}`; string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
