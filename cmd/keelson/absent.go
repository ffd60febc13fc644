package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

// absentCommands answer by name for those of aks-engine that Keelson lacks.
func absentCommands() []*cobra.Command {
	const again = ", generate into the same folder and deploy again"
	var commands []*cobra.Command
	for name, instead := range map[string]string{
		"deploy":       `run "keelson generate", then the az commands that it prints`,
		"scale":        "to grow, raise the count in the model" + again,
		"addpool":      "add the pool to the model" + again,
		"upgrade":      "build a new cluster at the new version, and move the workloads",
		"rotate-certs": "for new authorities, build a new cluster and move the workloads",
		"get-logs":     "read a node's logs over SSH, with journalctl",
	} {
		commands = append(commands, &cobra.Command{
			Use: name, Hidden: true, DisableFlagParsing: true,
			RunE: func(*cobra.Command, []string) error {
				return fmt.Errorf("aks-engine's %q does not exist in Keelson yet; %s (see docs/migrating.md)", name, instead)
			},
		})
	}
	return commands
}
