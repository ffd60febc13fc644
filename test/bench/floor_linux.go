package main

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"keelson/certs"
	"keelson/test/apiserver"
	"keelson/test/lab/layout"
)

// floor returns the seconds until a lone master's API server is ready, when it and a new
// etcd are started at once as bare processes, with their files in place.
func (t track) floor(ctx context.Context) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	root, err := os.MkdirTemp("", "keelson-bench-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(root)
	folder, err := layout.Read(t.lone)
	if err != nil {
		return 0, err
	}
	site, err := apiserver.NewSite(ctx, root, labMessages{})
	if err != nil {
		return 0, err
	}
	server, err := site.APIServer(ctx, folder.Master())
	if err != nil {
		return 0, err
	}
	unix.Sync()
	api, began := site.As(certs.Admin), time.Now()
	for _, line := range [][]string{site.Etcd(), server} {
		stop, err := site.Launch(line)
		if err != nil {
			return 0, err
		}
		defer stop()
	}
	err = until(ctx, func() error { return api.Healthy(ctx, "/readyz") })
	return time.Since(began).Seconds(), err
}
