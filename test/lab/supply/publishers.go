//go:build linux

package supply

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"keelson/test/lab/web"
)

// published is where a publisher keeps a file and its checksum. The lab both
// downloads from these URLs and answers at them.
type published struct {
	name         string
	url, sumsURL string
}

const arch = runtime.GOARCH

var (
	runcProgram       = onGitHub("runc", "opencontainers/runc", Runc, "runc."+arch, "runc.sha256sum")
	cniArchive        = onGitHub("cni", "containernetworking/plugins", CNI, "cni-plugins-linux-"+arch+"-v"+CNI+".tgz", "*.sha256")
	containerdArchive = onGitHub("containerd", "containerd/containerd", Containerd, "containerd-"+Containerd+"-linux-"+arch+".tar.gz", "*.sha256sum")
	etcdArchive       = onGitHub("etcd", "etcd-io/etcd", Etcd, etcdFolder+".tar.gz", "SHA256SUMS")
)

const etcdFolder = "etcd-v" + Etcd + "-linux-" + arch

// onGitHub describes a file of a release. A star in sums stands for file.
func onGitHub(name, repository, version, file, sums string) published {
	base := "https://github.com/" + repository + "/releases/download/v" + version + "/"
	return published{name, base + file, base + strings.Replace(sums, "*", file, 1)}
}

func kubernetesProgram(name, version string) published {
	url := "https://dl.k8s.io/release/v" + version + "/bin/linux/" + arch + "/" + name
	return published{name, url, url + ".sha256"}
}

// fromPublisher downloads and verifies programs.
func (s Store) fromPublisher(ctx context.Context, files []published, dir string) error {
	for _, p := range files {
		target := filepath.Join(dir, p.name)
		if err := errors.Join(s.download(ctx, p.sumsURL, target+".sums"), s.download(ctx, p.url, target)); err != nil {
			return err
		}
		if err := verify(target, target+".sums", p); err != nil {
			return err
		}
	}
	return nil
}

func (s Store) download(ctx context.Context, url, target string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := s.Client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	f, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, response.Body)
	return errors.Join(err, f.Close())
}

// verify looks for the file's digest in a checksum file: alone, or on a line
// with the file's name.
func verify(name, sumsName string, p published) error {
	file, err := web.NewFile(name)
	if err != nil {
		return err
	}
	sums, err := os.ReadFile(sumsName)
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(sums)) {
		digest, listed, _ := strings.Cut(strings.TrimSpace(line), " ")
		if listed = strings.TrimLeft(listed, " *"); digest == file.SHA256 && (listed == "" || listed == path.Base(p.url)) {
			return nil
		}
	}
	return fmt.Errorf("%s has the SHA-256 %s, which is not the one in %s", p.url, file.SHA256, p.sumsURL)
}
