// Package cache keeps what the lab downloads and builds, so that only the first
// run on a machine pays for it.
package cache

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// A Cache is a folder of entries. It takes no lock of its own: only the holder
// of the lab's lock may use it.
type Cache struct {
	Dir      string
	Progress io.Writer
}

// Home returns the lab's folder in the user's cache folder.
func Home() (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "keelson", "lab"), err
}

// An Entry is a folder that can be made again at any time.
type Entry struct {
	Name string
	// Doing tells the user what the wait is for.
	Doing string
	// Recipe is everything that the content depends on.
	Recipe []string
	// Make fills an empty folder, which is moved afterwards.
	Make func(dir string) error
}

// Get returns the entry's folder, and makes it first if the recipe is new. The
// path changes with the recipe, so it can stand in the recipes of other entries.
func (c Cache) Get(e Entry) (string, error) {
	parent := filepath.Join(c.Dir, e.Name)
	key := sha256.Sum256(fmt.Appendf(nil, "%q", e.Recipe))
	dir := filepath.Join(parent, fmt.Sprintf("%x", key[:6]))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}

	// Whatever is there came from an older recipe or an interrupted run.
	if err := os.RemoveAll(parent); err != nil {
		return "", err
	}
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(parent, "draft")
	if err != nil {
		return "", err
	}
	fmt.Fprintf(c.Progress, "lab: %s (first run only)\n", e.Doing)
	start := time.Now()
	if err := e.Make(draft); err != nil {
		return "", fmt.Errorf("%s: %w", e.Doing, err)
	}
	if took := time.Since(start); took > 5*time.Second {
		fmt.Fprintf(c.Progress, "lab: that took %s\n", took.Round(time.Second))
	}
	return dir, os.Rename(draft, dir)
}
