package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"keelson/test/lab"
	"keelson/test/lab/layout"
)

func upCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "up DIR", Short: "Deploy a generated folder, and wait until every Linux node is Ready", Args: cobra.ExactArgs(1)}
	bare := cmd.Flags().StringSlice("bare", nil, "roles or hosts that start without images and downloads")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		boot := (*lab.Lab).Boot
		l, err := up(cmd.Context(), args[0], boot, lab.Bare(*bare...))
		if err != nil {
			return err
		}
		return l.Close()
	}
	return cmd
}

type bootFunc func(*lab.Lab, context.Context, string, ...lab.Adjustment) error

// up starts a lab that outlives this process, and provisions its hosts.
func up(ctx context.Context, dir string, boot bootFunc, adjustments ...lab.Adjustment) (*lab.Lab, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// A wrong folder should cost neither a wait nor the lab that is up.
	if _, err := layout.Read(dir); err != nil {
		return nil, err
	}
	agent, err := sibling("agent")
	if err != nil {
		return nil, err
	}
	l, err := lab.Start(ctx, lab.Options{Agent: agent, Progress: os.Stderr, Folder: dir})
	if err != nil {
		return nil, err
	}
	if err := boot(l, ctx, dir, adjustments...); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	start := time.Now()
	failure := l.Provision(ctx)
	if ctx.Err() != nil {
		return nil, errors.Join(errors.New("interrupted"), l.Close())
	}
	if err := l.Release(); err != nil {
		return nil, errors.Join(failure, err)
	}
	if failure != nil {
		fmt.Fprintln(os.Stderr, "lab: the hosts stay up for `lab exec`, until `lab down`")
		return nil, errors.Join(failure, l.Close())
	}
	fmt.Fprintf(os.Stderr, "lab: every Linux node is Ready, %.1f s after the hosts booted\n", time.Since(start).Seconds())
	return l, nil
}
