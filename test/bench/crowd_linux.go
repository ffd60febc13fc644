package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"keelson/test/lab"
	"keelson/test/lab/layout"
)

// benchCrowd deploys the minimal example from its template, and adds instances to its scale set.
func benchCrowd(ctx context.Context, bin string, runs int) (c Crowd, err error) {
	if os.Geteuid() != 0 {
		return Crowd{Skipped: lab.ErrNotRoot.Error()}, nil
	}
	err = inLab(ctx, bin, noMetricsServer, func(ctx context.Context, l *lab.Lab, folder *layout.Folder) error {
		if err := l.Deploy(ctx, folder.Dir); err != nil {
			return err
		}
		if err := l.Provision(ctx); err != nil {
			return err
		}
		var hosts []*lab.Host
		for _, count := range []int{1, 5, 20} {
			tries := make([]CrowdCase, runs)
			for i := range tries {
				if hosts, err = renew(ctx, l, hosts, count); err != nil {
					return err
				}
				if tries[i], err = joinAtOnce(ctx, l, hosts); err != nil {
					return fmt.Errorf("%d workers: %w", count, err)
				}
			}
			c.Cases = append(c.Cases, medianOf(tries))
		}
		master, err := l.Host(ctx, layout.Master)
		if err != nil {
			return err
		}
		tally, err := l.Tally(ctx)
		c.MasterCalls = tally.Calls[master.Name]
		return err
	})
	if errors.Is(err, lab.ErrNoEngine) {
		return Crowd{Skipped: err.Error()}, nil
	}
	return c, err
}

// renew adds instances in place of the last run's, which would go on using the cores.
func renew(ctx context.Context, l *lab.Lab, old []*lab.Host, count int) (hosts []*lab.Host, err error) {
	for _, h := range old {
		if err := l.DeleteInstance(ctx, h); err != nil {
			return nil, err
		}
	}
	hosts = make([]*lab.Host, count)
	for i := range hosts {
		if hosts[i], err = l.AddInstance(ctx, "workers", lab.Instance{ID: lab.NewID}); err != nil {
			return nil, err
		}
	}
	return hosts, nil
}

// medianOf returns the run with the median time, and with the calls of all.
func medianOf(runs []CrowdCase) CrowdCase {
	slices.SortFunc(runs, func(a, b CrowdCase) int { return cmp.Compare(a.Seconds, b.Seconds) })
	median := runs[len(runs)/2]
	median.Min, median.Max, median.Calls = runs[0].Seconds, runs[len(runs)-1].Seconds, 0
	for _, run := range runs {
		median.Calls += run.Calls
	}
	return median
}

func joinAtOnce(ctx context.Context, l *lab.Lab, hosts []*lab.Host) (CrowdCase, error) {
	unix.Sync()
	time.Sleep(settlingTime)
	c, used := CrowdCase{Workers: len(hosts)}, make([]usage, len(hosts))
	before, err := machineCPU()
	if err != nil {
		return c, err
	}
	began := time.Now()
	all, running := errgroup.WithContext(ctx)
	for i, h := range hosts {
		all.Go(func() (err error) {
			if used[i], _, err = account(running, h, h.Provision...); err != nil {
				return err
			}
			return l.WaitReady(running, h)
		})
	}
	if err := all.Wait(); err != nil {
		return c, err
	}
	c.Seconds = time.Since(began).Seconds()
	after, cpuErr := machineCPU()
	c.MachineCPU = after - before
	tally, err := l.Tally(ctx)
	for i, h := range hosts {
		c.AgentCPU += used[i].cpu.Seconds()
		c.Calls += tally.Calls[h.Name]
	}
	return c, cmp.Or(cpuErr, err)
}
