//go:build linux

package supply

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"keelson/test/lab/cache"
	"keelson/test/lab/web"
)

// publish caches files together with their catalog, so that a warm start does
// not have to hash half a gigabyte.
func (s Store) publish(name, doing string, recipe []string, write func(dir string) (web.Catalog, error)) (web.Catalog, error) {
	const index = "catalog.json"
	dir, err := s.Cache.Get(cache.Entry{
		Name: name, Doing: doing, Recipe: append(recipe, archiveRecipe),
		Make: func(dir string) error {
			catalog, err := write(dir)
			if err != nil {
				return err
			}
			rebase(catalog, dir, "")
			text, err := json.Marshal(catalog)
			if err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(dir, index), text, 0o644)
		},
	})
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(dir, index))
	if err != nil {
		return nil, err
	}
	var catalog web.Catalog
	err = json.Unmarshal(text, &catalog)
	rebase(catalog, "", dir)
	return catalog, err
}

func rebase(catalog web.Catalog, from, to string) {
	for url, file := range catalog {
		file.Path = to + strings.TrimPrefix(file.Path, from)
		catalog[url] = file
	}
}
