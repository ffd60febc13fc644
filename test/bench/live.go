package main

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// Live holds the figures of one cluster's life, from its deployment on.
type Live struct {
	// Skipped says why there are none.
	Skipped string `json:"skipped,omitempty"`
	Size
	Cases []LiveCase `json:"cases,omitempty"`
}

// A Size is that of a live cluster.
type Size struct {
	Masters int `json:"masters"`
	Workers int `json:"workers"`
	// StoredMiB of ConfigMaps are made once it is deployed.
	StoredMiB int `json:"storedMiB"`
}

var smallCluster, largeCluster = Size{Masters: 1, Workers: 1}, Size{Masters: 3, Workers: 4, StoredMiB: 64}

// A LiveCase is one run of a command. Its processor time and memory are the command's own, and not the nodes'.
type LiveCase struct {
	Title   string  `json:"title"`
	Seconds float64 `json:"seconds"`
	CPU     float64 `json:"cpu,omitempty"`
	PeakMiB float64 `json:"peakMiB,omitempty"`
}

func (l Live) print(w io.Writer) bool { //nolint:unparam // it is a report, with no target to miss
	if l.Skipped != "" {
		fmt.Fprintf(w, "\nSkipped the commands on a live cluster: %s.\n", l.Skipped)
		return true
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nmasters: %d, workers: %d, stored: %d MiB\ttime\tCPU\tpeak memory\n", l.Masters, l.Workers, l.StoredMiB)
	for _, c := range l.Cases {
		used := "\t"
		if c.PeakMiB > 0 {
			used = fmt.Sprintf("%.2f s\t%.0f MiB", c.CPU, c.PeakMiB)
		}
		fmt.Fprintf(table, "%s\t%.2f s\t%s\n", c.Title, c.Seconds, used)
	}
	_ = table.Flush() // the figures are also in the file
	return true
}
