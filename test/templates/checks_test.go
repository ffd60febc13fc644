package templates

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func holds(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

// has checks paths in a tree against the values that follow them.
func has(t *testing.T, what string, in tree, pathsAndValues ...string) {
	t.Helper()
	for pair := range slices.Chunk(pathsAndValues, 2) {
		if got := in.at(pair[0]).String(); got != pair[1] {
			t.Errorf("%s: %s = %q, want %q", what, pair[0], got, pair[1])
		}
	}
}
