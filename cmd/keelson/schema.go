package main

import (
	"io"

	"github.com/spf13/cobra"

	"keelson/cmd/keelson/internal/apimodel"
)

func newSchema() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the model's JSON Schema, for editors",
		Example: `  keelson schema > keelson.schema.json    # then, in the model: "$schema": "./keelson.schema.json"`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), apimodel.Schema)
			return err
		},
	}
}
