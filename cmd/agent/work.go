package main

import (
	"context"
	"errors"
	"io"

	"go.uber.org/zap"

	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/report"
	"keelson/agent/resource"
	"keelson/agent/runs"
)

// progress shows steps as they end, unless the output is a document or a list of changes.
func (s *session) progress(dryRun bool) *report.Progress {
	if s.output == "json" || dryRun {
		return report.NewProgress(io.Discard)
	}
	return report.NewProgress(s.stdout)
}

// A job changes this machine and leaves no record of a run: it does not make a node.
type job func(context.Context, *host.Host, plan.Runner) *plan.Result

// work does a job under the runs' lock. did starts the last line if it succeeds.
func (s *session) work(ctx context.Context, did string, dryRun bool, do job) {
	s.show(did, dryRun, func(h *host.Host, tracker *runs.Tracker) *plan.Result {
		if !dryRun {
			if err := fitToProvision(h); err != nil {
				return failed("host", err)
			}
			release, _, err := begin(ctx, h, tracker)
			if release != nil {
				defer release()
			}
			if err != nil {
				return failed("start", err)
			}
		}
		return do(ctx, h, plan.Runner{Host: h, Watcher: tracker, DryRun: dryRun})
	})
}

// show prints the progress and the result of some work on this machine.
func (s *session) show(did string, dryRun bool, work func(*host.Host, *runs.Tracker) *plan.Result) {
	setUmask()
	progress := s.progress(dryRun)
	tracker := runs.Track(nil, progress)
	s.underway.Store(&underway{tracker, progress})
	result := work(&host.Host{Log: zap.NewNop()}, tracker)
	progress.Close()
	result.DryRun, result.Did = dryRun, did
	s.finish(result)
}

// inSpareTime does a job whenever no other run wants the lock: it stops for one that does,
// and starts again afterwards. So no run waits for a job that is slow, or cannot succeed.
func inSpareTime(ctx context.Context, h *host.Host, tracker *runs.Tracker, do job) *plan.Result {
	once := func() (_ *plan.Result, gaveWay bool) {
		release, _, err := beginBy(ctx, h, tracker, acquireLast)
		if release != nil {
			defer release()
		}
		if err != nil {
			return failed("start", err), false
		}
		turn, stop := untilWanted(ctx, h.Path(resource.RunLock))
		defer stop()
		result := do(turn, h, plan.Runner{Host: h, Watcher: tracker})
		if gaveWay = result.Failure != nil && errors.Is(context.Cause(turn), errGivingWay); gaveWay {
			h.Log.Info(errGivingWay.Error())
		}
		return result, gaveWay
	}
	for changed := 0; ; {
		result, gaveWay := once()
		if changed += result.Changed; !gaveWay {
			result.Changed = changed
			return result
		}
	}
}
