package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"github.com/gofrs/flock"

	"keelson/agent/crash"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/resource"
	"keelson/agent/runs"
	"keelson/agent/wait"
)

// makeLock makes a file that others cannot open, and so cannot lock.
func makeLock(h *host.Host) error {
	if err := h.TakeOwnFolders(); err != nil {
		return err
	}
	if err := h.MakeFolder(path.Dir(resource.RunLock), everyones); err != nil {
		return err
	}
	return touchPrivate(h.Path(resource.RunLock))
}

func touchPrivate(name string) error {
	file, err := host.OpenFile(name, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// queueOf is a second lock, which all who wait for the first share.
func queueOf(lock string) *flock.Flock { return flock.New(lock+".queue", flock.SetFlag(os.O_RDONLY)) }

// isWanted reports whether another process waits for a lock.
func isWanted(lock string) bool {
	queue := queueOf(lock)
	defer queue.Close()
	empty, err := queue.TryLock()
	return !empty && err == nil
}

// acquire waits for a lock, in a way that its holder can see.
func acquire(ctx context.Context, lock *flock.Flock) error {
	queue := queueOf(lock.Path())
	defer queue.Close()
	return wait.Brisk.Until(ctx, func() error {
		err := tryLock(lock)
		if wait.IsTransient(err) && !queue.RLocked() && touchPrivate(queue.Path()) == nil {
			_, _ = queue.TryRLock() // failing that, it waits unseen until the next try
		}
		return err
	})
}

// acquireLast waits for a lock until nobody else does.
func acquireLast(ctx context.Context, lock *flock.Flock) error {
	return wait.Brisk.Until(ctx, func() error {
		if isWanted(lock.Path()) {
			return lockedOut(lock)
		}
		return tryLock(lock)
	})
}

func tryLock(lock *flock.Flock) error {
	if held, err := lock.TryLock(); held || err != nil {
		return failure.FileFailed.Wrap(err)
	}
	return lockedOut(lock)
}

func lockedOut(lock *flock.Flock) error {
	return wait.Transient(failure.Locked.New("it holds %s%s", lock.Path(), holderWaits()))
}

// holderWaits ends the evidence about the lock with what keeps its holder.
func holderWaits() string {
	for _, run := range runs.Read(&host.Host{}).Running {
		for _, step := range run.Steps {
			if run.Locked && step.Waiting != nil {
				return fmt.Sprintf("; process %d waits in step %s, as %s", run.PID, step.Step, step.Waiting.Cause)
			}
		}
	}
	return ""
}

var errGivingWay = errors.New("giving way to another run")

// untilWanted returns a context that ends, with errGivingWay, when another process waits for a
// lock. This process goes on, so work that is slow to stop must not be left behind as at an
// exit: it would write beside the lock's next holder. It is shielded until done is called.
func untilWanted(ctx context.Context, lock string) (_ context.Context, done func()) {
	turn, end := context.WithCancelCause(ctx)
	watching, stop := context.WithCancel(ctx)
	go func() {
		defer crash.Catch()
		for !isWanted(lock) {
			select {
			case <-watching.Done():
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
		_, lower := wait.Shield(ctx, 10*time.Minute)
		defer lower()
		end(errGivingWay)
		<-watching.Done()
	}()
	return turn, func() {
		stop()
		end(nil)
	}
}
