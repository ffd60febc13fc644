package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"keelson/manifests/versions"
)

// orchestrator is a row of get-versions. The first four keys are aks-engine's.
type orchestrator struct {
	Type     string    `json:"orchestratorType"`
	Version  string    `json:"orchestratorVersion"`
	Default  bool      `json:"default,omitempty"`
	Upgrades []upgrade `json:"upgrades,omitempty"`

	Booted    bool             `json:"booted"`
	Preferred bool             `json:"preferred"`
	Own       bool             `json:"fromVersionsFile,omitempty"`
	Versions  versions.Release `json:"versions"`
}

type upgrade struct {
	Version string `json:"orchestratorVersion"`
}

func newGetVersions() *cobra.Command {
	var (
		file    versionsFlag
		asJSON  jsonFlag
		only    string
		windows bool
	)
	cmd := &cobra.Command{
		Use:   "get-versions",
		Short: "List the Kubernetes versions, and say which the tests have booted",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			table, err := file.table(cmd)
			if err != nil {
				return err
			}
			rows := listVersions(table, versions.Normal(only), windows)
			if len(rows) == 0 && table.Retired(versions.Normal(only)) {
				return fmt.Errorf(`Kubernetes %s is older than %s, the oldest that Keelson builds; "keelson migrate" moves a model to %s`, //nolint:staticcheck // a proper noun
					only, versions.Minor(table[0].Kubernetes), versions.Minor(table.Default().Kubernetes))
			}
			if len(rows) == 0 {
				return fmt.Errorf("%q is not a version that this Keelson knows; add a newer one in a file for --versions-file", only)
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), map[string][]orchestrator{"orchestrators": rows})
			}
			return printVersions(cmd.OutOrStdout(), rows)
		},
	}
	file.register(cmd)
	asJSON.register(cmd, "o")
	cmd.Flags().StringVar(&only, "version", "", "show only this `VERSION`, or the patches of this minor one")
	cmd.Flags().BoolVar(&windows, "windows", false, "answer for clusters with Windows nodes")
	cmd.Flags().String("azure-env", "", "accepted for aks-engine's scripts; every `CLOUD` has the same versions")
	return cmd
}

func listVersions(table versions.Table, only string, windows bool) []orchestrator {
	var rows []orchestrator
	for _, e := range table {
		if only != "" && only != e.Kubernetes && only != versions.Minor(e.Kubernetes) {
			continue
		}
		row := orchestrator{
			Type: "Kubernetes", Version: e.Kubernetes, Default: e.Kubernetes == table.Default().Kubernetes,
			Booted: e.Booted && !windows, Preferred: e.Preferred, Own: e.Own, Versions: e.Release,
		}
		for _, next := range table {
			if versions.CanFollow(e.Kubernetes, next.Kubernetes) {
				row.Upgrades = append(row.Upgrades, upgrade{next.Kubernetes})
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func printVersions(w io.Writer, rows []orchestrator) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KUBERNETES\tETCD\tCONTAINERD\tRUNC\tCNI\tCOREDNS\tBOOTED IN TESTS\tCHOSEN")
	for _, row := range rows {
		booted, chosen := "no", []string{"by exact version"}
		if row.Booted {
			booted = "yes"
		}
		if row.Preferred {
			chosen[0] = "for release " + versions.Minor(row.Version)
		}
		if row.Default {
			chosen = append(chosen, "and by default")
		}
		if row.Own {
			chosen = append(chosen, "(from your file)")
		}
		v := row.Versions
		fmt.Fprintln(table, strings.Join([]string{v.Kubernetes, v.Etcd, v.Containerd, v.Runc, v.CNI, v.CoreDNS, booted, strings.Join(chosen, " ")}, "\t"))
	}
	return table.Flush()
}
