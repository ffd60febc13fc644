package main

import (
	"cmp"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/cluster"
	"keelson/manifests/versions"
)

// versionsVariable names a version file for every command.
const versionsVariable = "KEELSON_VERSIONS_FILE"

// versionsFlag is the user's version file.
type versionsFlag struct{ file string }

func (f *versionsFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.file, "versions-file", "", "JSON `FILE` with further Kubernetes versions (default $"+versionsVariable+")")
}

func (f *versionsFlag) table(cmd *cobra.Command) (versions.Table, error) {
	name := cmp.Or(f.file, os.Getenv(versionsVariable))
	table, problems := cluster.ReadVersions(name)
	return table, printReport(cmd.ErrOrStderr(), name, cluster.Report{Problems: problems})
}

// modelFlags are those of every command that reads one model.
type modelFlags struct {
	versionsFlag
	model string
	sets  []string
}

func (f *modelFlags) register(cmd *cobra.Command) {
	f.versionsFlag.register(cmd)
	cmd.Flags().StringVarP(&f.model, "api-model", "m", "", "the model's `FILE`")
	cmd.Flags().StringArrayVar(&f.sets, "set", nil, "change the model: `PATH=VALUE`[,PATH=VALUE], with paths from below \"properties\"")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 1 && f.model == "" {
			f.model, args = args[0], nil
		}
		if len(args) > 0 || f.model == "" {
			return errors.New("name one model, as in: " + cmd.CommandPath() + " -m apimodel.json")
		}
		return nil
	}
}

func (f *modelFlags) read(cmd *cobra.Command, override func(*apimodel.Model)) (*cluster.Draft, error) {
	table, err := f.table(cmd)
	if err != nil {
		return nil, err
	}
	return cluster.Read(cluster.Source{File: f.model, Sets: f.sets, Versions: table, Override: override}), nil
}

// build completes a draft and prints its report.
func build(cmd *cobra.Command, file string, draft *cluster.Draft, options cluster.Options) (*cluster.Cluster, error) {
	options.Now = time.Now()
	c, err := draft.Build(options)
	if err != nil {
		return nil, err
	}
	return c, printReport(cmd.ErrOrStderr(), file, draft.Report)
}
