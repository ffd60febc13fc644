package main

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// Crowd holds the figures of workers that join one master at once.
type Crowd struct {
	// Skipped says why there are none.
	Skipped string `json:"skipped,omitempty"`
	// Cases start with that of one worker.
	Cases []CrowdCase `json:"cases,omitempty"`
	// MasterCalls are the master's to Resource Manager. They show that calls are counted.
	MasterCalls int `json:"masterCalls"`
}

// A CrowdCase is one number of workers, in the run with the median time.
type CrowdCase struct {
	Workers int `json:"workers"`
	// Seconds pass until every extension has ended and every Node is Ready.
	Seconds float64 `json:"seconds"`
	Min     float64 `json:"min"`
	Max     float64 `json:"max"`
	// MachineCPU is the processor time that the whole machine used meanwhile, and AgentCPU the extensions' and agents' part.
	MachineCPU float64 `json:"machineCPU"`
	AgentCPU   float64 `json:"agentCPU"`
	// Calls are the workers' to Resource Manager, in all runs.
	Calls int `json:"calls"`
}

// print reports whether every target was met.
func (c Crowd) print(w io.Writer) bool {
	if c.Skipped != "" {
		fmt.Fprintf(w, "\nSkipped the workers that join at once: %s.\n", c.Skipped)
		return true
	}
	met := true
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nworkers at once\tall Ready\teach\tmachine's CPU\tagents' CPU\tARM calls\ttarget")
	for _, one := range c.Cases {
		count := float64(one.Workers)
		most := count * c.Cases[0].Seconds
		good := one.Seconds <= most && one.Calls == 0 && c.MasterCalls > 0
		met = met && good
		fmt.Fprintf(table, "%d\t%.1f s (%.1f-%.1f)\t%.2f s\t%.1f s\t%.1f s\t%d\t%.1f s, no call: %s\n",
			one.Workers, one.Seconds, one.Min, one.Max, one.Seconds/count, one.MachineCPU, one.AgentCPU, one.Calls, most, metOrMissed(good))
	}
	_ = table.Flush() // the figures are also in the file
	fmt.Fprintf(w, "The master's calls to ARM: %d.\n", c.MasterCalls)
	return met
}
