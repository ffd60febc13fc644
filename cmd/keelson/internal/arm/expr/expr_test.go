package expr

import "testing"

func TestValuesAsWritten(t *testing.T) {
	name := Parameter("name")
	for _, c := range []struct{ got, want Value }{
		{Text("plain"), "plain"},
		{Text("[not code]"), "[[not code]"},
		{Text("[[twice]]"), "[[[twice]]"},
		{Text("[open"), "[open"},
		{Text("[]"), "[[]"},
		{Call("f", Text("it's"), Text("[x]"), name), "[f('it''s', '[x]', parameters('name'))]"},
		{name.At("a'b").Select("keys[0].value"), "[parameters('name')['a''b'].keys[0].value]"},
		{Concat(), ""},
		{Concat(name), name},
		{Concat("a", "b", name, "", "c"), "[concat('ab', parameters('name'), 'c')]"},
		// Texts that are harmless apart must not become an expression together.
		{Concat(Text("[resourceGroup()"), Text("]")), "[[resourceGroup()]"},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}
