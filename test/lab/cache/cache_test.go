package cache

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestGet(t *testing.T) {
	c, made := Cache{Dir: t.TempDir(), Progress: io.Discard}, 0
	get := func(failure error, recipe ...string) (string, error) {
		return c.Get(Entry{Name: "thing", Recipe: recipe, Make: func(dir string) error {
			made++
			return errors.Join(os.WriteFile(filepath.Join(dir, "file"), nil, 0o644), failure)
		}})
	}

	broken := errors.New("broken")
	if _, err := get(broken, "a", "b"); !errors.Is(err, broken) {
		t.Fatalf("error = %v, want the maker's", err)
	}
	first, err := get(nil, "a", "b")
	if err != nil || made != 2 {
		t.Fatalf("after a failure: made %d times, %v; want a second try", made, err)
	}
	if again, _ := get(nil, "a", "b"); again != first || made != 2 {
		t.Errorf("the same recipe gave %s after %s, and was made %d times", again, first, made)
	}
	second, _ := get(nil, "a b")
	if files, _ := filepath.Glob(filepath.Join(c.Dir, "*", "*", "file")); second == first || len(files) != 1 || filepath.Dir(files[0]) != second {
		t.Errorf("a new recipe gave %s after %s, and the cache holds %q", second, first, files)
	}
}
