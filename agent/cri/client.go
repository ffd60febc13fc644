// Package cri asks the container runtime for images and about pods.
package cri

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	runtime "k8s.io/cri-api/pkg/apis/runtime/v1"

	"keelson/agent/failure"
	"keelson/agent/wait"
)

// A Client talks to the runtime.
type Client struct {
	connect func() (*grpc.ClientConn, error)
}

// New returns a client that connects on first use.
func New(endpoint string) *Client {
	return &Client{sync.OnceValues(func() (*grpc.ClientConn, error) {
		pace := backoff.Config{BaseDelay: wait.Brisk.Min, Multiplier: 1.2, MaxDelay: wait.Brisk.Max}
		return grpc.NewClient(endpoint, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: pace, MinConnectTimeout: 5 * time.Second}))
	})}
}

func silent(err error) error {
	return wait.Transient(failure.RuntimeFailed.New("%s", status.Convert(err).Message()))
}

// Answers returns nil if the runtime can run containers.
func (c *Client) Answers(ctx context.Context) error {
	conn, err := c.connect()
	if err != nil {
		return err
	}
	if _, err := runtime.NewRuntimeServiceClient(conn).Version(ctx, &runtime.VersionRequest{}); err != nil {
		return silent(err)
	}
	return nil
}

// HasImage reports whether an image is on the node.
func (c *Client) HasImage(ctx context.Context, image string) (bool, error) {
	conn, err := c.connect()
	if err != nil {
		return false, err
	}
	reply, err := runtime.NewImageServiceClient(conn).ImageStatus(ctx, &runtime.ImageStatusRequest{Image: &runtime.ImageSpec{Image: image}})
	if err != nil {
		return false, silent(err)
	}
	return reply.GetImage() != nil, nil
}

// Pull fetches an image. The runtime verifies each layer against the manifest.
func (c *Client) Pull(ctx context.Context, image string) error {
	conn, err := c.connect()
	if err != nil {
		return err
	}
	_, err = runtime.NewImageServiceClient(conn).PullImage(ctx, &runtime.PullImageRequest{Image: &runtime.ImageSpec{Image: image}})
	switch {
	case err == nil || wait.Ended(ctx):
		return err
	case status.Code(err) == codes.NotFound:
		return failure.ImageNotFound.New("%s", status.Convert(err).Message())
	}
	return wait.Transient(failure.ImagePullFailed.New("%s", status.Convert(err).Message()))
}
