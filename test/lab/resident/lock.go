//go:build linux

package resident

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// takeLock returns nil if the lock is taken and flags has LOCK_NB. The lock
// belongs to the open file, so the starter and the resident share it, and it is
// free once both are gone.
func takeLock(flags int) (*os.File, error) {
	if err := os.MkdirAll(runDir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(lockPath, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|flags); err == nil {
		return lock, nil
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = nil
	}
	return nil, errors.Join(err, lock.Close())
}

// awaitLock waits in the kernel. Polling would lose every time to a test binary
// that starts its next lab as soon as its last has ended.
func awaitLock(ctx context.Context, progress io.Writer) (*os.File, error) {
	type outcome struct {
		lock *os.File
		err  error
	}
	done := make(chan outcome)
	go func() {
		lock, err := takeLock(0)
		select {
		case done <- outcome{lock, err}:
		case <-ctx.Done():
			_ = lock.Close() // nobody wants it any more
		}
	}()
	for told := false; ; {
		select {
		case o := <-done:
			return o.lock, o.err
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for another lab to end: %w", ctx.Err())
		case <-time.After(time.Second):
			told = told || tellOfWait(ctx, progress)
		}
	}
}

// tellOfWait says nothing of a lab that is only just starting or ending.
func tellOfWait(ctx context.Context, progress io.Writer) bool {
	c, err := Connect(ctx)
	if err != nil {
		return false
	}
	defer c.Close()
	if c.Folder == "" {
		fmt.Fprintln(progress, "lab: waiting for a test's lab to end; a machine runs one at a time")
	} else {
		fmt.Fprintf(progress, "lab: waiting for the lab of %s to end; `lab down` ends it\n", c.Folder)
	}
	return true
}
