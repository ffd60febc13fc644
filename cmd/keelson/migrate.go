package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/cluster"
	"keelson/cmd/keelson/internal/document"
	"keelson/cmd/keelson/internal/legacy"
	"keelson/cmd/keelson/internal/outdir"
)

type migrateFlags struct {
	modelFlags
	output string
}

func newMigrate() *cobra.Command {
	var flags migrateFlags
	cmd := &cobra.Command{
		Use:   "migrate -m MODEL -o FILE",
		Short: "Rewrite a model of aks-engine or acs-engine into one that generates",
		Long: `Rewrite a model of aks-engine or acs-engine, written by hand or saved by them,
into one that generates, and list each change.

The result describes a new cluster, with new keys. The old cluster and its model
are not touched. If something is left that only you can decide, the result is
still written, that is named, and the exit code is 2.`,
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	flags.register(cmd)
	cmd.Flags().StringVarP(&flags.output, "output", "o", "", "the `FILE` to write; one with other content is never replaced")
	return cmd
}

func (f *migrateFlags) run(cmd *cobra.Command) error {
	if err := f.checkOutput(); err != nil {
		return err
	}
	table, err := f.table(cmd)
	if err != nil {
		return err
	}
	root, problems := document.Read(f.model)
	if problems == nil {
		problems = apimodel.Set(root, f.sets)
	}
	if err := printReport(cmd.ErrOrStderr(), f.model, cluster.Report{Problems: problems}); err != nil {
		return err
	}
	result := legacy.Migrate(root, table)
	if err := result.Relocate(root, f.model, f.output); err != nil {
		return err
	}
	if err := outdir.Create(f.output, document.Encode(root)); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists with other content, and migrate never replaces a file; name another with -o", f.output)
	} else if err != nil {
		return fmt.Errorf("write %s: %w", f.output, err)
	}
	// What is left is found in the file as written, so that lines are that file's.
	draft := cluster.Read(cluster.Source{File: f.output, Versions: table})
	if _, err := draft.Build(cluster.Options{Now: time.Now()}); err != nil {
		return err
	}

	out := cmd.OutOrStdout()
	printList(out, "", result.Changes)
	fmt.Fprintf(out, "Wrote %s, with %s. Comments are not carried over.\n", f.output, count(len(result.Changes), "change"))
	if legacy.SavedByKeelson(root) && !draft.Renamed {
		fmt.Fprintln(out, "Keelson saved this model, so it keeps its keys and describes the same cluster.")
	} else if draft.Model != nil {
		printCollisions(out, draft.Model)
	}
	printList(cmd.ErrOrStderr(), "warning: ", result.Warnings)
	return printReport(cmd.ErrOrStderr(), f.output, draft.Report)
}

// checkOutput names the mistakes in -o that show before the model is read.
func (f *migrateFlags) checkOutput() error {
	if f.output == "" {
		return errors.New("name the file to write, as in: keelson migrate -m old.json -o new.json")
	}
	target, err := os.Stat(f.output)
	if err != nil {
		return nil //nolint:nilerr // there is nothing to lose, and writing reports any other cause
	}
	if source, err := os.Stat(f.model); err == nil && os.SameFile(source, target) {
		return fmt.Errorf("%s is the old model, which its cluster still needs; name another file with -o", f.output)
	}
	if !target.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file; name one with -o", f.output)
	}
	return nil
}

func printCollisions(w io.Writer, m *apimodel.Model) {
	fmt.Fprintln(w, "\nIt describes a NEW cluster, with new keys: Keelson does not take over the machines of the old one.")
	fmt.Fprintln(w, "While the old cluster exists, use another resource group, and change what would collide with it:")
	printList(w, "  ", cluster.Collisions(m))
}
