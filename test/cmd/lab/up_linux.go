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
	light := cmd.Flags().Bool("light", false, "skip the template: lay the hosts out from the model, and run the agent directly")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		boot := deploy
		if *light {
			boot = bootLight
		}
		l, err := up(cmd.Context(), args[0], boot, lab.Bare(*bare...))
		if err != nil {
			return err
		}
		return l.Close()
	}
	return cmd
}

type bootFunc func(context.Context, *lab.Lab, string, ...lab.Adjustment) error

func bootLight(ctx context.Context, l *lab.Lab, dir string, adjustments ...lab.Adjustment) error {
	return l.Boot(ctx, dir, adjustments...)
}

// deploy goes by the template wherever ARM's engine can be had.
func deploy(ctx context.Context, l *lab.Lab, dir string, adjustments ...lab.Adjustment) error {
	err := l.Deploy(ctx, dir, adjustments...)
	if !errors.Is(err, lab.ErrNoEngine) {
		return err
	}
	fmt.Fprintf(os.Stderr, "lab: %v\nlab: going on as with --light; the template is not tested\n", err)
	return l.Boot(ctx, dir, adjustments...)
}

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
	if err := boot(ctx, l, dir, adjustments...); err != nil {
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
