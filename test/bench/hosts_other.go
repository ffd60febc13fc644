//go:build !linux

package main

import (
	"context"
	"io"
)

const needsLinux = "the lab needs Linux"

func benchCluster(context.Context, string, int) (Race, error) { return Race{Skipped: needsLinux}, nil }
func benchAgent(context.Context, string, int) (Agent, error)  { return Agent{Skipped: needsLinux}, nil }
func benchBare(context.Context, string, int) (Bare, error)    { return Bare{Skipped: needsLinux}, nil }
func benchCrowd(context.Context, string, int) (Crowd, error)  { return Crowd{Skipped: needsLinux}, nil }
func benchAdmit(context.Context, string, int) (Admit, error)  { return Admit{Skipped: needsLinux}, nil }
func benchLive(context.Context, string, Size, io.Writer) (Live, error) {
	return Live{Skipped: needsLinux}, nil
}
