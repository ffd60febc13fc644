//go:build !linux

package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
)

// commands is empty, as hosts are Linux containers.
func commands() []*cobra.Command { return nil }

func showCluster(context.Context, string) error { return errors.ErrUnsupported }
