//go:build linux

package lab

import (
	"context"

	"keelson/agent/config"
	"keelson/test/lab/layout"
	"keelson/test/lab/resident"
	"keelson/test/lab/web"
)

// Offer has the lab's publishers serve all that a node config names, and returns
// the config with the digests of the lab's builds in place of those that it pins.
func (l *Lab) Offer(ctx context.Context, text []byte) ([]byte, error) {
	node, err := config.Parse(text)
	if node == nil {
		return nil, err
	}
	served, err := resident.Offer.Call(ctx, l.client, text)
	return layout.Repin(text, node.Digests, served), err
}

// BreakAPIServer makes a version's image of the API server one that fails at
// once. Hosts that have the image, or that boot at that version, do not pull it.
func (l *Lab) BreakAPIServer(ctx context.Context, version string) error {
	_, err := resident.BreakAPIServer.Call(ctx, l.client, version)
	return err
}

// MendAPIServer serves the real image again. A host keeps the one that it has pulled.
func (l *Lab) MendAPIServer(ctx context.Context, version string) error {
	_, err := resident.MendAPIServer.Call(ctx, l.client, version)
	return err
}

// Publish serves files of this machine on the lab's internet, such as the package that an image is made from.
func (l *Lab) Publish(ctx context.Context, files web.Catalog) error {
	_, err := resident.Publish.Call(ctx, l.client, files)
	return err
}
