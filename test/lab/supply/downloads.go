//go:build linux

package supply

import (
	_ "embed"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"keelson/test/lab/web"
)

// This file is a recipe, so a change to it must make the downloads again.
//
//go:embed downloads.go
var downloadsRecipe string

// A download is a program or an archive, laid out as its publisher does.
type download struct {
	published
	version string
	// program is the file to serve, unless there are members.
	program string
	members []member
	// sums is the text of the checksum file, with DIGEST and FILE to fill in.
	sums string
}

const (
	bareSum  = "DIGEST"
	namedSum = "DIGEST  FILE\n"
	// runc's list is clear-signed. The lab has the frame, and no key to sign with.
	framedSum = "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n" + namedSum +
		"-----BEGIN PGP SIGNATURE-----\nComment: the lab does not sign\n\n-----END PGP SIGNATURE-----\n"
)

func (p programs) downloads(version string) []download {
	return []download{
		{published: kubernetesProgram("kubelet", version), version: version, program: filepath.Join(p.kubernetes, "kubelet"), sums: bareSum},
		{published: kubernetesProgram("kubectl", version), version: version, program: filepath.Join(p.kubernetes, "kubectl"), sums: bareSum},
		{published: runcProgram, version: Runc, program: filepath.Join(p.runc, "runc"), sums: framedSum},
		{published: cniArchive, version: CNI, members: folder("./", p.cni, cniPrograms), sums: namedSum},
		{published: containerdArchive, version: Containerd, members: folder("bin/", p.containerd, containerdPrograms), sums: namedSum},
		{published: etcdArchive, version: Etcd, members: folder(etcdFolder+"/", p.etcd, etcdPrograms), sums: namedSum},
	}
}

func (s Store) publishDownload(d download) (web.Catalog, error) {
	recipe := []string{downloadsRecipe, fmt.Sprint(d)}
	return s.publish("download-"+d.name+"-"+d.version, "packing "+path.Base(d.url), recipe, func(dir string) (web.Catalog, error) {
		content, sumsPath := filepath.Join(dir, "content"), filepath.Join(dir, "sums")
		var err error
		if d.members != nil {
			err = writeArchive(content, d.members)
		} else {
			err = os.Link(d.program, content)
		}
		if err != nil {
			return nil, err
		}
		file, err := web.NewFile(content)
		if err != nil {
			return nil, err
		}
		text := strings.NewReplacer("DIGEST", file.SHA256, "FILE", path.Base(d.url)).Replace(d.sums)
		if err := os.WriteFile(sumsPath, []byte(text), 0o644); err != nil {
			return nil, err
		}
		sums, err := web.NewFile(sumsPath)
		return web.Catalog{d.url: file, d.sumsURL: sums}, err
	})
}
