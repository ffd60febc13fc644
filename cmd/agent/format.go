package main

import (
	"errors"
	"io"

	"github.com/spf13/pflag"
)

// format is the value of --output.
type format string

func (f *format) String() string { return string(*f) }

func (f *format) Type() string { return "format" }

func (f *format) Set(value string) error {
	if value != "text" && value != "json" {
		return errors.New("must be text or json")
	}
	*f = format(value)
	return nil
}

// recover finds --output in a command line that did not parse, so that a script
// which asked for JSON gets its usage error in JSON too.
func (f *format) recover(args []string) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	flags.VarP(f, "output", "o", "")
	_ = flags.Parse(args)
}
