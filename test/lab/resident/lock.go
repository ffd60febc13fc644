//go:build linux

package resident

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// tryLock returns nil if the lock is taken. The lock belongs to the open file,
// so the starter and the resident share it, and it is free once both are gone.
func tryLock() (*os.File, error) {
	if err := os.MkdirAll(runDir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(lockPath, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		return lock, nil
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = nil
	}
	return nil, errors.Join(err, lock.Close())
}

func awaitLock(ctx context.Context, progress io.Writer) (*os.File, error) {
	for told := false; ; {
		if lock, err := tryLock(); lock != nil || err != nil {
			return lock, err
		}
		if !told {
			told = tellOfWait(ctx, progress)
		}
		if err := pause(ctx); err != nil {
			return nil, fmt.Errorf("waiting for another lab to end: %w", err)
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
