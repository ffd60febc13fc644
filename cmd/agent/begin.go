package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"path"
	"time"

	"github.com/gofrs/flock"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/agent/runs"
	"keelson/agent/scrub"
	"keelson/agent/version"
)

const (
	// logFile is where aks-engine's users look.
	logFile = "/var/log/azure/cluster-provision.log"
	// maxLogSize is when the log is set aside, replacing the one before.
	maxLogSize = 10 << 20
)

// begin waits for any other run to end, and opens the log. logged is the size that the
// log had. Unless release is nil it must be called, even after an error.
func begin(ctx context.Context, h *host.Host, tracker *runs.Tracker) (release func(), logged int64, err error) {
	return beginBy(ctx, h, tracker, acquire)
}

// beginBy is begin with a way to wait for the lock.
func beginBy(ctx context.Context, h *host.Host, tracker *runs.Tracker, take func(context.Context, *flock.Flock) error) (release func(), logged int64, err error) {
	lockPath, logPath := h.Path(resource.RunLock), h.Path(logFile)
	if err := makeLock(h); err != nil {
		return nil, 0, failure.FileFailed.Wrap(err)
	}
	lock := flock.New(lockPath)
	if err := watched(ctx, tracker, "lock", func(ctx context.Context) error { return take(ctx, lock) }); err != nil {
		return nil, 0, err
	}
	tracker.Locked()

	if logged = logSize(h); logged > maxLogSize {
		_ = os.Rename(logPath, logPath+".1") // failing that, it grows
	}
	noFolder := h.MakeFolder(path.Dir(logFile), everyones)
	file, err := host.OpenFile(logPath, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return func() { _ = lock.Unlock() }, 0, failure.FileFailed.Wrap(cmp.Or(noFolder, err))
	}
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.ISO8601TimeEncoder
	// A full disk is reported by the step that it fails, not once for each line of the log.
	h.Log = zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.Lock(scrubbed{file}), zapcore.DebugLevel), zap.ErrorOutput(zapcore.AddSync(io.Discard)))
	h.Log.Info("starting", zap.String("version", version.String()))
	return func() { _, _ = file.Close(), lock.Unlock() }, logged, nil
}

var everyones = host.Access{Mode: 0o755}

// scrubbed is a log that is given one line of JSON at a time.
type scrubbed struct{ *os.File }

func (s scrubbed) Write(line []byte) (int, error) {
	_, err := s.File.Write(scrub.JSON(line))
	return len(line), err
}

func logSize(h *host.Host) int64 {
	if info, err := os.Stat(h.Path(logFile)); err == nil {
		return info.Size()
	}
	return 0
}

// watched shows work that comes before the plan's steps as one more, if it has to wait.
func watched(ctx context.Context, watcher plan.Watcher, id string, work func(context.Context) error) error {
	began, waited := time.Now(), false
	err := interrupted(ctx, work(plan.Watch(ctx, watcher, id, func(string) { waited = true })))
	if waited && err == nil {
		watcher.Finished(plan.StepResult{ID: id, Status: plan.OK, Seconds: time.Since(began).Seconds()})
	}
	return err
}
