package legacy

import (
	"os"
	"path/filepath"

	"keelson/cmd/keelson/internal/document"
)

// Relocate keeps the relative paths of custom files leading to the same files
// when a model that was read from one file is written to another.
func (result *Result) Relocate(root document.Node, from, to string) error {
	r := &rewrite{root: root}
	for profile := range r.profiles() {
		for file := range profile.Get("customFiles").Children() {
			source := file.Get("source")
			if source.Text() == "" || filepath.IsAbs(source.Text()) || filepath.Dir(from) == filepath.Dir(to) {
				continue
			}
			path, err := pathFrom(filepath.Dir(to), filepath.Join(filepath.Dir(from), source.Text()))
			if err != nil {
				return err
			}
			if path != source.Text() {
				result.Changes = append(result.Changes, at(source, "now "+path+", which is the same file from the new model's folder"))
				source.Set(path)
			}
		}
	}
	return nil
}

// pathFrom returns the way from a folder to a file: relative, unless they are on different drives.
func pathFrom(folder, file string) (string, error) {
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here) // ".." starts from the real folder
	}
	for _, path := range []*string{&folder, &file} {
		if !filepath.IsAbs(*path) {
			*path = filepath.Join(here, *path)
		}
	}
	if relative, err := filepath.Rel(folder, file); err == nil {
		file = relative
	}
	return filepath.ToSlash(file), err
}
