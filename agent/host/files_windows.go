package host

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	win "golang.org/x/sys/windows"

	"keelson/agent/windows"
)

// native leaves a path that is Windows' own as it is.
func native(name string) string {
	if strings.HasPrefix(name, "/") {
		return windows.Native(name)
	}
	return name
}

func environment() []string { return nil }

// patiently waits out a reader, such as a virus scanner: Windows neither replaces nor deletes an open file.
func patiently(try func() error) error {
	const limit = 2 * time.Second
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if err := try(); !inUse(err) || time.Since(began) > limit {
			return err
		}
	}
}

func inUse(err error) bool {
	return errors.Is(err, win.ERROR_ACCESS_DENIED) || errors.Is(err, win.ERROR_SHARING_VIOLATION)
}

func remove(file string) error {
	return patiently(func() error { return os.Remove(file) })
}

// removeAll goes by names where the filesystem cannot delete by handles, as os.RemoveAll does.
func removeAll(file string) error {
	err := patiently(func() error { return os.RemoveAll(file) })
	if !errors.Is(err, win.ERROR_INVALID_FUNCTION) {
		return err
	}
	if info, err := os.Lstat(file); err == nil && info.Mode().Type() == os.ModeDir { // and so neither a link nor a mount
		entries, _ := os.ReadDir(file)
		for _, entry := range entries {
			if err := removeAll(filepath.Join(file, entry.Name())); err != nil {
				return err
			}
		}
	}
	return remove(file)
}

func move(from, to string) error {
	source, sourceErr := win.UTF16PtrFromString(from)
	target, err := win.UTF16PtrFromString(to)
	if err = errors.Join(sourceErr, err); err == nil {
		err = win.MoveFileEx(source, target, win.MOVEFILE_REPLACE_EXISTING|win.MOVEFILE_WRITE_THROUGH)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// Replace is os.Rename, also onto a program that runs. Windows lets that be renamed, and a later run deletes it.
func Replace(from, to string) error {
	err := move(from, to)
	if !inUse(err) {
		return err
	}
	if !strings.EqualFold(filepath.Ext(to), ".exe") {
		return patiently(func() error { return move(from, to) })
	}
	sweep(filepath.Dir(to))
	old := filepath.Join(filepath.Dir(to), "."+filepath.Base(to)+"."+rand.Text()[:8]+".old")
	if err := patiently(func() error { return move(to, old) }); err != nil && !IsMissing(err) {
		return err
	}
	if err = patiently(func() error { return move(from, to) }); err != nil {
		_ = move(old, to) // the first error says more
	}
	return err
}

// sweep deletes the replaced programs in a folder that have stopped.
func sweep(folder string) {
	old, _ := filepath.Glob(filepath.Join(folder, ".*.exe.*.old"))
	for _, file := range old {
		_ = os.Remove(file)
	}
}

// SyncFolder has nothing to do: a move is written through.
func SyncFolder(string) error { return nil }

// ownFolders hold the agent's state, its config and its logs, and the CNI plugins.
var ownFolders = []string{"/etc", "/opt", "/run", "/var"}

// CheckOwnFolders returns the failure if an ordinary user may have planted what the agent reads. It changes nothing.
func (h *Host) CheckOwnFolders() error {
	for _, folder := range ownFolders {
		if err := h.Untrusted(folder); err != nil {
			return err
		}
	}
	return nil
}

// TakeOwnFolders makes the folders at the top of the agent's paths, or closes them to others.
func (h *Host) TakeOwnFolders() error {
	sweep(filepath.Dir(h.Path(windows.Agent)))
	for _, folder := range ownFolders {
		err := h.MakeFolder(folder, Access{Mode: 0o755})
		if err == nil && !h.Allows(folder, nil, Access{Mode: 0o755}) {
			err = h.SetAccess(folder, Access{Mode: 0o755})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *Host) assetTag() string { return windows.AssetTag() }
