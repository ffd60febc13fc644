package report

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"keelson/agent/etcd"
)

// Members is a table of etcd's members.
func Members(roster *etcd.Roster) string {
	if roster == nil || len(roster.Members) == 0 {
		return ""
	}
	rows := []string{"NAME\tADDRESS\tROLE\tHEALTH\tVERSION\tSIZE\tID"}
	for _, m := range roster.Members {
		role := cmp.Or(when(m.Leader, "leader"), when(m.Learner, "learner"), "voter")
		health := cmp.Or(when(m.Healthy, "healthy"), when(m.Gone, "gone"), when(m.Learner, "joining"), "down")
		rows = append(rows, strings.Join([]string{m.Name, m.Address.String(), role, health, cmp.Or(m.Version, "-"), size(m.Size), m.ID}, "\t"))
	}
	return table(rows) + when(roster.Turn != "", roster.Turn+" has the turn to restart etcd or its API server.\n")
}

// Snapshots is a table of stored snapshots. For nil it is empty.
func Snapshots(all []etcd.Stored) string {
	if len(all) == 0 {
		return when(all != nil, "There are no snapshots.\n")
	}
	rows := []string{"NAME\tTAKEN\tSIZE\tKEPT"}
	for _, s := range all {
		kept := cmp.Or(when(s.Local && s.Container, "here and in the container"), when(s.Local, "here"), "in the container")
		rows = append(rows, strings.Join([]string{s.Name, s.Taken.Format(time.DateTime + " MST"), size(s.Size), kept}, "\t"))
	}
	return table(rows)
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func size(bytes int64) string {
	return cmp.Or(when(bytes == 0, "-"), fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)))
}

func table(rows []string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.Join(rows, "\n"))
	_ = w.Flush() // a Builder takes everything
	return text.String()
}
