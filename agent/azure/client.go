// Package azure is the agent's client for Azure.
package azure

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"

	"keelson/agent/config"
)

// A machine is on Azure if AssetTagFile holds AssetTag.
const (
	AssetTagFile = "/sys/class/dmi/id/chassis_asset_tag"
	AssetTag     = "7783-7084-3265-9085-8269-3286-77"
)

type (
	Client    struct{}
	Interface struct {
		MAC       net.HardwareAddr
		Addresses []netip.Addr
	}
	Blob struct {
		Name string
		Size int64
	}
)

func New(*config.Azure, bool) *Client                                   { return &Client{} }
func (c *Client) HasMetadata() bool                                     { return false }
func (c *Client) HasStorage() bool                                      { return false }
func (c *Client) Interfaces(context.Context) ([]Interface, error)       { return nil, errors.ErrUnsupported }
func (c *Client) Masters(context.Context) ([]netip.Addr, error)         { return nil, errors.ErrUnsupported }
func (c *Client) Gone(context.Context, string) (bool, error)            { return false, errors.ErrUnsupported }
func (c *Client) Put(context.Context, string, io.ReaderAt, int64) error { return errors.ErrUnsupported }
func (c *Client) Get(context.Context, string, io.Writer) (bool, error) {
	return false, errors.ErrUnsupported
}
func (c *Client) List(context.Context, string) ([]Blob, error) { return nil, errors.ErrUnsupported }
func (c *Client) Delete(context.Context, string) error         { return errors.ErrUnsupported }
