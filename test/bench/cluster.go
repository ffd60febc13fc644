package main

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// A Race is Keelson and kubeadm, side by side.
type Race struct {
	// Skipped says why there are no figures.
	Skipped string `json:"clusterSkipped,omitempty"`
	// Medians and Spreads are by the name of a row.
	Medians map[string]Pair[float64] `json:"cluster,omitempty"`
	Spreads map[string]Pair[Figure]  `json:"clusterSpread,omitempty"`
	// Floor is the time until the API server is ready, when it and etcd are bare processes.
	Floor Figure `json:"apiFloor,omitzero"`
	// AtRest is the load of a master and a worker that have nothing to do.
	AtRest Pair[Load] `json:"atRest,omitzero"`
	// Timeline is of the lone master's run with the median time to a resolved name.
	Timeline Timeline `json:"timeline,omitzero"`
}

// A Load is what a cluster uses in each second.
type Load struct {
	// CPU is the whole machine's processor time, and Requests are those to the API server.
	CPU      float64 `json:"cpu"`
	Requests float64 `json:"requests"`
}

// A Pair is one thing for each of the two tools.
type Pair[T any] struct {
	Keelson T `json:"keelson"`
	Kubeadm T `json:"kubeadm"`
}

// The rows' names.
const (
	dns          = "dns"
	firstPod     = "firstPod"
	apiReady     = "apiReady"
	threeMasters = "threeMasters"
	workerPod    = "workerPod"
)

// rows say how many times sooner than kubeadm Keelson must be.
var rows = []struct {
	name, title string
	must        float64
}{
	{dns, "one master: a pod resolves a service name", 2.5},
	{firstPod, "one master: a first pod runs", 2},
	{apiReady, "one master: API server ready", 1.5},
	{threeMasters, "three masters ready", 3},
	{workerPod, "a worker runs its first pod", 1},
}

// A lap holds the seconds that one run took, by the name of a row.
type lap map[string]float64

func newRace(laps Pair[[]lap]) Race {
	r := Race{Medians: map[string]Pair[float64]{}, Spreads: map[string]Pair[Figure]{}}
	for _, row := range rows {
		column := func(laps []lap) Figure {
			var times []float64
			for _, l := range laps {
				times = append(times, l[row.name])
			}
			return summary(times)
		}
		both := Pair[Figure]{column(laps.Keelson), column(laps.Kubeadm)}
		r.Spreads[row.name], r.Medians[row.name] = both, Pair[float64]{both.Keelson.Median, both.Kubeadm.Median}
	}
	return r
}

func (r Race) print(w io.Writer) bool {
	if r.Skipped != "" {
		fmt.Fprintf(w, "\nSkipped the comparison with kubeadm: %s.\n", r.Skipped)
		return true
	}
	met := true
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nseconds from the command's start\tKeelson\trange\tkubeadm\trange\truns\tratio\ttarget")
	for _, row := range rows {
		ours, theirs := r.Spreads[row.name].Keelson, r.Spreads[row.name].Kubeadm
		ratio := theirs.Median / ours.Median
		met = met && ratio >= row.must
		fmt.Fprintf(table, "%s\t%.2f\t%.2f-%.2f\t%.2f\t%.2f-%.2f\t%d\t%.2fx\t%gx: %s\n",
			row.title, ours.Median, ours.Min, ours.Max, theirs.Median, theirs.Min, theirs.Max, ours.Runs, ratio, row.must, metOrMissed(ratio >= row.must))
	}
	_ = table.Flush() // the figures are also in the file
	fmt.Fprintf(w, "\nAs bare processes, etcd and the API server take %.2f s (%.2f-%.2f). Keelson takes %.2f times that.\n",
		r.Floor.Median, r.Floor.Min, r.Floor.Max, r.Medians[apiReady].Keelson/r.Floor.Median)
	ours, theirs := r.AtRest.Keelson, r.AtRest.Kubeadm
	fmt.Fprintf(w, "At rest, each second: Keelson's cluster uses %.0f ms of processor time and makes %.1f API requests; kubeadm's, %.0f ms and %.1f.\n\n",
		ours.CPU*1000, ours.Requests, theirs.CPU*1000, theirs.Requests)
	r.Timeline.draw(w)
	return met
}
