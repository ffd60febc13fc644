package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"keelson/agent/version"
)

func newVersion() *cobra.Command {
	var asJSON jsonFlag
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print Keelson's version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asJSON {
				return printJSON(cmd.OutOrStdout(), map[string]string{"version": version.String()})
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "keelson", version.String())
			return err
		},
	}
	asJSON.register(cmd, "o")
	return cmd
}
