package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	"github.com/gofrs/flock"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"

	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/version"
	"keelson/agent/wait"
)

const (
	lockFile = "/run/keelson/lock"
	// logFile is where aks-engine's users look.
	logFile = "/var/log/azure/cluster-provision.log"
	// maxLogSize is when the log is set aside, replacing the one before.
	maxLogSize = 10 << 20
)

// begin waits for any other run to end, and opens the log. The kernel frees the
// lock of a run that is killed. logged is the size that the log had.
func begin(ctx context.Context, h *host.Host, watcher plan.Watcher) (release func(), logged int64, err error) {
	// The extension's umask is not ours to rely on, and etcd must be able to enter the folders made here.
	setUmask()
	klog.SetLogger(logr.Discard()) // client-go's errors are returned as well as logged

	lockPath, logPath := h.Path(lockFile), h.Path(logFile)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(lockPath), 0o755), os.MkdirAll(filepath.Dir(logPath), 0o755)); err != nil {
		return nil, 0, failure.FileFailed.Wrap(err)
	}
	lock := flock.New(lockPath)
	if err := watched(ctx, watcher, "lock", func(ctx context.Context) error { return acquire(ctx, lock) }); err != nil {
		return nil, 0, err
	}

	if logged = logSize(h); logged > maxLogSize {
		_ = os.Rename(logPath, logPath+".1") // failing that, it grows
	}
	file, err := os.OpenFile(logPath, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, 0, failure.FileFailed.Wrap(errors.Join(err, lock.Unlock()))
	}
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.ISO8601TimeEncoder
	h.Log = zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.Lock(file), zapcore.DebugLevel))
	h.Log.Info("starting", zap.String("version", version.String()))
	return func() { _, _ = file.Close(), lock.Unlock() }, logged, nil
}

func logSize(h *host.Host) int64 {
	if info, err := os.Stat(h.Path(logFile)); err == nil {
		return info.Size()
	}
	return 0
}

func acquire(ctx context.Context, lock *flock.Flock) error {
	return wait.Brisk.Until(ctx, func() error {
		if held, err := lock.TryLock(); held || err != nil {
			return failure.FileFailed.Wrap(err)
		}
		return wait.Transient(failure.Locked.New("it holds %s", lock.Path()))
	})
}

// watched shows work that comes before the plan's steps as one more, if it has to wait.
func watched(ctx context.Context, watcher plan.Watcher, id string, work func(context.Context) error) error {
	began, waited := time.Now(), false
	err := work(wait.WithListener(ctx, func(status string) {
		waited = true
		watcher.Status(id, status)
	}))
	if waited && err == nil {
		watcher.Finished(plan.StepResult{ID: id, Status: plan.OK, Seconds: time.Since(began).Seconds()})
	}
	return err
}
