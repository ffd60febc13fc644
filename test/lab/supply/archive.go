//go:build linux

package supply

import (
	"archive/tar"
	_ "embed"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/gzip"
)

//go:embed archive.go
var archiveRecipe string

// A member of an archive is a copy of source, a link, or else a folder.
type member struct {
	name, source, link string
}

// folder returns a folder and, inside it, the named files of dir.
func folder(name, dir string, files []string) []member {
	members := []member{{name: name}}
	for _, file := range files {
		members = append(members, member{name: name + file, source: filepath.Join(dir, file)})
	}
	return members
}

// writeArchive writes a .tar.gz whose bytes depend on the members alone.
func writeArchive(name string, members []member) error {
	f, err := os.Create(name)
	if err != nil {
		return err
	}
	compressor := gzip.NewWriter(f)
	archive := tar.NewWriter(compressor)
	for _, m := range members {
		if err = m.write(archive); err != nil {
			break
		}
	}
	return errors.Join(err, archive.Close(), compressor.Close(), f.Close())
}

func (m member) write(archive *tar.Writer) error {
	header := &tar.Header{Name: m.name, Typeflag: tar.TypeDir, Mode: 0o755, ModTime: time.Unix(0, 0)}
	if m.link != "" {
		header.Typeflag, header.Linkname = tar.TypeSymlink, m.link
	}
	if m.name == "tmp/" {
		header.Mode = 0o1777
	}
	if m.source == "" {
		return archive.WriteHeader(header)
	}
	f, err := os.Open(m.source)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(archive, f)
	return err
}
