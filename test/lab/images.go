//go:build linux

package lab

import (
	"context"

	"keelson/test/lab/cache"
	"keelson/test/lab/layout"
	"keelson/test/lab/machine"
	"keelson/test/lab/resident"
	"keelson/test/lab/supply"
)

// An Image is the lab's system with what a user has added. Its folders can be read on this machine.
type Image = machine.Custom

// Capture makes an image of the host's OS disk, as it is, and removes the host. The image lasts as long as the lab.
func (h *Host) Capture(ctx context.Context) (Image, error) {
	return resident.CaptureHost.Call(ctx, h.client, h.Name)
}

// ReimageFrom boots the host from a new OS disk that is made from an image, and has further files.
// As on Azure, the host gets its own name, but keeps any machine id or host key that the image has.
func (h *Host) ReimageFrom(ctx context.Context, image Image, files ...layout.File) error {
	_, err := resident.ReimageHost.Call(ctx, h.client, resident.Reimage{Name: h.Name, From: image, Files: files})
	return err
}

// CloudInitImage returns an image that has Debian's cloud-init. It looks only at the files of UserData.
func (l *Lab) CloudInitImage(ctx context.Context) (Image, error) {
	layer, err := supply.Store{Cache: cache.Cache{Dir: l.client.Store, Progress: l.progress}}.CloudInit(ctx)
	return Image{Layers: []string{layer}}, err
}

// UserData returns the files that give user data to a host of CloudInitImage.
func UserData(text []byte) []layout.File {
	const seed = "/var/lib/cloud/seed/nocloud/"
	return []layout.File{
		{Path: seed + "meta-data", Content: []byte("instance-id: lab\n"), Mode: 0o600},
		{Path: seed + "user-data", Content: text, Mode: 0o600},
	}
}
