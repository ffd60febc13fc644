// Package armexpand evaluates ARM templates offline with Microsoft's own
// engine, through the arm-expand script in this folder.
package armexpand

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// The script is embedded so that a built program can use it away from the checkout.
//
//go:embed arm-expand arm-expand.ps1
var tool embed.FS

// ErrUnavailable means that the engine is not installed and cannot be, because
// bash or micromamba is missing.
var ErrUnavailable = errors.New("ARM's engine is not available")

// Options say where a deployment goes and what is checked.
type Options struct {
	// Location and ResourceGroup are westus2 and test-rg unless set.
	Location, ResourceGroup string
	// Types also checks property names and types, which takes seconds for each template.
	Types bool
}

// A Pair is the paths of a template and its parameters file.
type Pair struct{ Template, Parameters string }

// Run evaluates the pairs in one start of the engine and returns a result for
// each, in order. A template that fails is no error of Run's: see Result.Err.
func Run(ctx context.Context, o Options, pairs ...Pair) ([]Result, error) {
	dir, err := os.MkdirTemp("", "arm-expand-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	script, err := unpack(dir)
	if err != nil {
		return nil, err
	}

	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "bash", append([]string{script}, o.arguments(pairs)...)...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	runErr := cmd.Run()
	messages := strings.TrimSpace(stderr.String())
	if err := checkAvailable(messages); err != nil {
		return nil, err
	}

	results := make([]Result, len(pairs))
	decoder, explained := json.NewDecoder(&stdout), runErr == nil
	for i := range results {
		if err := decoder.Decode(&results[i]); err != nil {
			return nil, fmt.Errorf("arm-expand: %w: %s", errors.Join(ctx.Err(), runErr, err), messages)
		}
		results[i].takeFindings(messages)
		explained = explained || results[i].Err() != nil
	}
	if !explained || ctx.Err() != nil {
		return nil, fmt.Errorf("arm-expand: %w: %s", errors.Join(ctx.Err(), runErr), messages)
	}
	return results, nil
}

func checkAvailable(messages string) error {
	if strings.Contains(messages, "micromamba is needed") {
		return fmt.Errorf("%w: %s", ErrUnavailable, strings.TrimSpace(messages))
	}
	return nil
}

func (o Options) arguments(pairs []Pair) []string {
	var args []string
	for _, pair := range pairs {
		args = append(args, pair.Template, pair.Parameters)
	}
	if o.Location != "" {
		args = append(args, "--location", o.Location)
	}
	if o.ResourceGroup != "" {
		args = append(args, "--resource-group", o.ResourceGroup)
	}
	if o.Types {
		args = append(args, "--types")
	}
	return args
}
