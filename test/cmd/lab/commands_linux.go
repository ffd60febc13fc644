package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"keelson/test/lab"
)

func commands() []*cobra.Command {
	return []*cobra.Command{
		upCommand(),
		{
			Use: "hosts", Short: "Print each host's name, role and address", Args: cobra.NoArgs,
			RunE: attached(printHosts),
		},
		passingOn(&cobra.Command{
			Use: "exec HOST [CMD...]", Short: "Run a command, or a shell, on a host or the first host of a role", Args: cobra.MinimumNArgs(1),
			RunE: attached(execOnHost),
		}),
		{
			Use: "kubectl ARGS...", Short: "Run kubectl as the cluster's admin", DisableFlagParsing: true,
			RunE: attached(func(ctx context.Context, l *lab.Lab, args []string) error { return become(l.Kubectl(ctx, args...)) }),
		},
		passingOn(&cobra.Command{
			Use: "run CMD...", Short: "Run a command of this machine from outside the VNET", Args: cobra.MinimumNArgs(1),
			RunE: attached(func(ctx context.Context, l *lab.Lab, args []string) error { return become(l.Operator(ctx, args...)) }),
		}),
		reimageCommand(),
		{
			Use: "down", Short: "End the lab, and remove what a killed one has left", Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error { return lab.Down(cmd.Context()) },
		},
	}
}

// attached makes a command of something that is done to the lab that is up.
func attached(do func(context.Context, *lab.Lab, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		l, err := lab.Attach(cmd.Context(), os.Stderr)
		if err != nil {
			return err
		}
		defer l.Close()
		return do(cmd.Context(), l, args)
	}
}

// passingOn leaves the flags after the first argument to the command that is run.
func passingOn(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().SetInterspersed(false)
	cmd.DisableFlagsInUseLine = true
	return cmd
}

func printHosts(ctx context.Context, l *lab.Lab, _ []string) error {
	hosts, err := l.Hosts(ctx)
	for _, h := range hosts {
		fmt.Println(h.Name, h.Role, h.Address)
	}
	return err
}

func reimageCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "reimage [--all] HOST", Short: "Give a host a blank OS disk and provision it again", Args: cobra.ExactArgs(1)}
	all := cmd.Flags().Bool("all", false, "blank its data disks too")
	cmd.RunE = attached(func(ctx context.Context, l *lab.Lab, args []string) error {
		h, err := l.Host(ctx, args[0])
		if err != nil {
			return err
		}
		if err := h.Reimage(ctx, *all); err != nil {
			return err
		}
		return l.Provision(ctx, h)
	})
	return cmd
}
