package main

import (
	"fmt"
	"os/exec"
	"slices"
	"time"
)

// A Figure sums up the runs of one case.
type Figure struct {
	Runs   int     `json:"runs"`
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
	// CPU is the median of the processor time used, which other work on the machine changes less.
	CPU float64 `json:"cpu"`
	// PeakMiB is the largest resident memory of any run, or 0 where the system does not say.
	PeakMiB float64 `json:"peakMiB"`
	// Target is the most that the median may be, if there is one.
	Target float64 `json:"target,omitempty"`
}

// measure times a command from its start to its exit, after one run that warms the caches.
func measure(runs int, command func(run int) *exec.Cmd) (Figure, error) {
	figure := Figure{Runs: runs}
	var times, cpu []float64
	for run := range runs + 1 {
		cmd := command(run)
		start := time.Now()
		output, err := cmd.CombinedOutput()
		if err != nil {
			return figure, fmt.Errorf("%s: %w\n%s", cmd, err, output)
		}
		if run > 0 {
			times = append(times, time.Since(start).Seconds())
			cpu = append(cpu, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
			figure.PeakMiB = max(figure.PeakMiB, peakMiB(cmd.ProcessState))
		}
	}
	slices.Sort(times)
	slices.Sort(cpu)
	figure.CPU = cpu[len(cpu)/2]
	figure.Min, figure.Median, figure.Max = times[0], times[len(times)/2], times[len(times)-1]
	return figure, nil
}
