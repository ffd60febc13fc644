package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"keelson/cmd/keelson/internal/cluster"
)

func newValidate() *cobra.Command {
	var flags modelFlags
	cmd := &cobra.Command{
		Use:   "validate -m MODEL",
		Short: "Make every check that generate makes, and write nothing",
		RunE: func(cmd *cobra.Command, _ []string) error {
			draft, err := flags.read(cmd, nil)
			if err != nil {
				return err
			}
			c, err := build(cmd, flags.model, draft, cluster.Options{})
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "%s is valid: %s.\n", flags.model, describe(c))
			}
			return err
		},
	}
	flags.register(cmd)
	return cmd
}

func describe(c *cluster.Cluster) string {
	m, workers := c.Model, 0
	for i := range m.Pools {
		workers += m.Pools[i].Count
	}
	return fmt.Sprintf("Kubernetes %s, %s, %s in %s", m.Orchestrator.Version, count(m.Master.Count, "master"), count(workers, "worker"), count(len(m.Pools), "pool"))
}
