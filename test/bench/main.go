// Command bench measures the built programs against their targets. It prints
// tables, and writes the figures to _output/bench.json. Run it with "make bench".
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Results is the content of bench.json. Times are in seconds.
type Results struct {
	Machine Machine `json:"machine"`
	Race
	Generate  Generate `json:"generate,omitzero"`
	Commands  Commands `json:"commands,omitzero"`
	Agent     Agent    `json:"agent,omitzero"`
	Bare      Bare     `json:"bare,omitzero"`
	Crowd     Crowd    `json:"crowd,omitzero"`
	Admit     Admit    `json:"admit,omitzero"`
	Live      Live     `json:"live,omitzero"`
	LiveLarge Live     `json:"liveLarge,omitzero"`
}

// Machine says where the figures were taken.
type Machine struct {
	OS   string `json:"os"`
	Arch string `json:"arch"`
	CPUs int    `json:"cpus"`
}

// settings are what every part is given.
type settings struct {
	// bin holds the built programs.
	bin string
	// runs is how often a case that takes an instant is run, and clusters how often one that needs a new cluster.
	runs, clusters int
	verbose        bool
}

// transcript takes what the commands on a live cluster print.
func (s *settings) transcript() io.Writer {
	if s.verbose {
		return os.Stderr
	}
	return io.Discard
}

// A report prints its figures, and says whether every target was met.
type report interface{ print(io.Writer) bool }

// A part takes some of the figures.
type part struct {
	name string
	run  func(context.Context) (report, error)
}

// into makes a part that keeps its figures in a field of the results.
func into[R report](name string, field *R, run func(context.Context) (R, error)) part {
	return part{name, func(ctx context.Context) (_ report, err error) {
		*field, err = run(ctx)
		return *field, err
	}}
}

func (r *Results) parts(s *settings) []part {
	return []part{
		into("cluster", &r.Race, func(ctx context.Context) (Race, error) { return benchCluster(ctx, s.bin, s.clusters) }),
		into("generate", &r.Generate, func(context.Context) (Generate, error) { return benchGenerate(filepath.Join(s.bin, "keelson"), s.runs) }),
		into("commands", &r.Commands, func(context.Context) (Commands, error) { return benchCommands(s.bin, s.runs) }),
		into("agent", &r.Agent, func(ctx context.Context) (Agent, error) { return benchAgent(ctx, s.bin, s.runs) }),
		into("bare", &r.Bare, func(ctx context.Context) (Bare, error) { return benchBare(ctx, s.bin, min(s.clusters, 3)) }),
		into("crowd", &r.Crowd, func(ctx context.Context) (Crowd, error) { return benchCrowd(ctx, s.bin, min(s.clusters, 3)) }),
		into("admit", &r.Admit, func(ctx context.Context) (Admit, error) { return benchAdmit(ctx, s.bin, s.runs) }),
		into("live", &r.Live, func(ctx context.Context) (Live, error) { return benchLive(ctx, s.bin, smallCluster, s.transcript()) }),
		into("live-large", &r.LiveLarge, func(ctx context.Context) (Live, error) { return benchLive(ctx, s.bin, largeCluster, s.transcript()) }),
	}
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	var s settings
	results := &Results{Machine: Machine{runtime.GOOS, runtime.GOARCH, runtime.NumCPU()}}
	parts := results.parts(&s)
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	flags := flag.NewFlagSet("bench", flag.ExitOnError) // without those of the tests' fixtures
	flags.StringVar(&s.bin, "bin", "bin", "the folder with the built programs")
	flags.IntVar(&s.runs, "runs", 21, "how often each quick case is run")
	flags.IntVar(&s.clusters, "clusters", 5, "how often each case that needs a new cluster is run")
	flags.BoolVar(&s.verbose, "v", false, "show what the commands on a live cluster print")
	output := flags.String("o", "_output/bench.json", "the file to write")
	only := flags.String("only", strings.Join(names, ","), "the parts to run")
	_ = flags.Parse(os.Args[1:]) // it exits by itself
	if s.runs < 1 || s.clusters < 1 {
		return errors.New("-runs and -clusters must be at least 1")
	}

	var chosen []part
	for name := range strings.SplitSeq(*only, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return fmt.Errorf("there is no part %q; there are %s", name, strings.Join(names, ", "))
		}
		chosen = append(chosen, parts[i])
	}
	met := true
	for _, p := range chosen {
		figures, err := p.run(context.Background())
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		met = figures.print(os.Stdout) && met
		// After each part, so that a later one's failure loses nothing.
		if err := results.write(*output); err != nil {
			return err
		}
	}
	fmt.Println("\nWrote", *output)
	if !met {
		fmt.Println("A target was missed. Figures from a busy machine mean little: check that nothing else was running.")
	}
	return nil
}

func (r *Results) write(name string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, append(text, '\n'), 0o600))
}
