//go:build linux

package lab

import (
	"context"
	"io"
	"net/http"
	"path/filepath"

	"keelson/test/lab/cache"
	"keelson/test/lab/supply"
)

// Store returns the lab's store of programs and images. It needs no lab to be up.
func Store(progress io.Writer) (supply.Store, error) {
	home, err := cache.Home()
	if err != nil {
		return supply.Store{}, err
	}
	checkout, err := Checkout()
	return supply.Store{
		Cache:   cache.Cache{Dir: filepath.Join(home, "store"), Progress: progress},
		Modules: filepath.Join(checkout, "test", "programs"), Client: http.DefaultClient,
	}, err
}

// Kubeadm gets what a host needs to be provisioned by kubeadm instead. It needs no lab to be up.
func Kubeadm(ctx context.Context, progress io.Writer) (supply.Kubeadm, error) {
	store, err := Store(progress)
	if err != nil {
		return supply.Kubeadm{}, err
	}
	return store.Kubeadm(ctx)
}
