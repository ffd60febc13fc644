package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"keelson/test/lab"
	"keelson/test/lab/command"
	"keelson/test/lab/layout"
)

const (
	example = "examples/minimal.json"
	// noMetricsServer leaves out a pod that starts after a master's run has ended, on the cores that the next case needs.
	noMetricsServer = "orchestratorProfile.kubernetesConfig.addons[0].name=metrics-server,orchestratorProfile.kubernetesConfig.addons[0].enabled=false"
	// settlingTime lets the pods of one case start before the next case does.
	settlingTime = 3 * time.Second
)

// inLab generates the minimal example with some settings, and gives it to work with a new, empty lab.
func inLab(ctx context.Context, bin, settings string, work func(context.Context, *lab.Lab, *layout.Folder) error) error {
	return inEmptyLab(ctx, bin, 10*time.Minute, func(ctx context.Context, l *lab.Lab, scratch string) error {
		dir := filepath.Join(scratch, "cluster")
		if err := command.Run(exec.CommandContext(ctx, filepath.Join(bin, "keelson"), "generate", "-m", example, "-o", dir, "--set", settings)); err != nil {
			return err
		}
		folder, err := layout.Read(dir)
		if err != nil {
			return err
		}
		return work(ctx, l, folder)
	})
}

// inEmptyLab gives work a new lab and a new folder, for a time.
func inEmptyLab(ctx context.Context, bin string, limit time.Duration, work func(_ context.Context, _ *lab.Lab, scratch string) error) error {
	scratch, err := os.MkdirTemp("", "keelson-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	agent, err := filepath.Abs(filepath.Join(bin, "agent"))
	if err != nil {
		return err
	}
	l, err := lab.Start(ctx, lab.Options{Agent: agent, Progress: labMessages{}})
	if err != nil {
		return err
	}
	defer l.Close()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return work(ctx, l, scratch)
}

// labMessages shows what the lab itself says, such as that it waits for another, and not the agents' lines.
type labMessages struct{}

func (labMessages) Write(text []byte) (int, error) {
	if strings.HasPrefix(string(text), "lab:") {
		return os.Stderr.Write(text)
	}
	return len(text), nil
}
