package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"keelson/test/lab"
)

const withoutRoot = `
That was a dry run: nothing was installed. As root on Linux, the demo goes on to
boot a master and a worker as containers with systemd, on a network with no uplink.
It runs this agent on both, and shows a pod on the worker reaching a Service on the
master. To see that:

  sudo env "PATH=$PATH" make demo
`

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "demo", Short: "Generate the minimal example, boot it and show that it works", Args: cobra.NoArgs}
	output := cmd.Flags().StringP("output-directory", "o", "", "where to generate (default _output/demo in the checkout)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return demo(cmd.Context(), *output) }
	return cmd
}

func demo(ctx context.Context, dir string) error {
	checkout, err := lab.Checkout()
	if err != nil {
		return err
	}
	if dir == "" {
		dir = filepath.Join(checkout, "_output", "demo")
		// A folder that root generated holds keys, and is closed to everyone else.
		if _, err := os.ReadDir(dir); os.IsPermission(err) {
			if dir, err = os.MkdirTemp("", "keelson-demo"); err != nil {
				return err
			}
		}
	}
	heading("Generating a cluster from the minimal example")
	if err := show(ctx, "keelson", "generate", "-m", near(filepath.Join(checkout, "examples", "minimal.json")), "-o", near(dir)); err != nil {
		return err
	}
	if runtime.GOOS == "linux" && os.Geteuid() == 0 {
		return showCluster(ctx, dir)
	}
	heading("Showing what the agent would do to the master")
	if err := show(ctx, "agent", "provision", "--dry-run", "--config", near(filepath.Join(dir, "nodes", "master.yaml"))); err != nil {
		return err
	}
	fmt.Print(withoutRoot)
	return nil
}

func heading(text string) { fmt.Printf("\n== %s\n", text) }

// show runs one of Keelson's programs as if the user had typed it.
func show(ctx context.Context, name string, args ...string) error {
	program, err := sibling(name)
	if err != nil {
		return err
	}
	fmt.Println("$", near(program), strings.Join(args, " "))
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// near shortens a path that is beneath the working folder.
func near(path string) string {
	working, _ := os.Getwd()
	if short, err := filepath.Rel(working, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}
