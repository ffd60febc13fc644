package host

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"keelson/agent/crash"
)

// Access is who may use a file or folder.
type Access struct {
	Mode fs.FileMode
	// Owner is a login; empty means the agent's own. Beneath a Root it is ignored,
	// because this machine's logins are not the node's.
	Owner string
}

// Volumes is the access of the folder that holds pods' volumes on Windows. Others cannot
// list it, and what is beneath it has the drive's usual rights, which containers' users need.
var Volumes = Access{Mode: 0o711}

// A Staged file is written and synced beside its place, and not yet in it.
type Staged struct{ aside, final string }

// Stage writes a file's next content beside it. The name that it uses is fixed,
// so the next run reuses what a killed one left, and starts with a dot, so the
// kubelet ignores it. The run's lock keeps two writers apart.
func (h *Host) Stage(name string, content io.Reader, access Access) (*Staged, error) {
	staged := stagedFor(h.Path(name))
	if err := makeFolders(filepath.Dir(staged.final), 0o755); err != nil {
		return nil, err
	}
	staged.Discard()
	f, err := OpenFile(staged.aside, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err = copySyncing(f, content); err == nil {
		err = errors.Join(h.setAccess(staged.aside, access), f.Sync())
	}
	if err = errors.Join(err, f.Close()); err != nil {
		staged.Discard()
		return nil, err
	}
	return staged, nil
}

// copySyncing has the disk take a large file while it is still being written, so that
// little is left for the sync at its end.
func copySyncing(f *os.File, content io.Reader) error {
	const stretch = 8 << 20
	var syncs errgroup.Group
	syncs.SetLimit(1)
	for {
		// Not io.CopyN, which drops an error that comes with a stretch's last bytes.
		if n, err := io.Copy(f, io.LimitReader(content, stretch)); n < stretch || err != nil {
			return cmp.Or(err, syncs.Wait())
		}
		syncs.TryGo(func() error {
			defer crash.Catch()
			return f.Sync()
		})
	}
}

func stagedFor(final string) *Staged {
	return &Staged{filepath.Join(filepath.Dir(final), "."+filepath.Base(final)+".keelson"), final}
}

// Commit puts the file in its place, in one step that survives a power cut.
func (s *Staged) Commit() error {
	if err := Replace(s.aside, s.final); err != nil {
		s.Discard()
		return err
	}
	return SyncFolder(filepath.Dir(s.final))
}

// Path is where the file is until it is committed.
func (s *Staged) Path() string { return s.aside }

// Discard deletes the file unless it was committed.
func (s *Staged) Discard() { _ = os.Remove(s.aside) }

// WriteFile replaces a file, whole or not at all.
func (h *Host) WriteFile(name string, content []byte, access Access) error {
	return h.write(name, bytes.NewReader(content), access)
}

// CopyFile replaces a file with a copy of another, whole or not at all.
func (h *Host) CopyFile(from, to string, access Access) error {
	f, err := os.Open(h.Path(from))
	if err != nil {
		return err
	}
	defer f.Close()
	return h.write(to, f, access)
}

func (h *Host) write(name string, content io.Reader, access Access) error {
	staged, err := h.Stage(name, content, access)
	if err != nil {
		return err
	}
	return staged.Commit()
}

// Rename moves a file or folder, in one step that survives a power cut.
func (h *Host) Rename(from, to string) error {
	if err := Replace(h.Path(from), h.Path(to)); err != nil {
		return err
	}
	return errors.Join(SyncFolder(filepath.Dir(h.Path(to))), SyncFolder(filepath.Dir(h.Path(from))))
}

// SetAccess sets the mode and owner of a file or folder.
func (h *Host) SetAccess(name string, access Access) error { return h.setAccess(h.Path(name), access) }

// MakeFolder makes a folder with a mode, and its parents, unless it is there.
func (h *Host) MakeFolder(name string, access Access) error {
	return makeFolders(h.Path(name), access.Mode)
}

// Allows reports whether a file or folder has exactly this mode and owner or, on Windows, gives others no more.
func (h *Host) Allows(name string, info fs.FileInfo, access Access) bool {
	return h.allows(h.Path(name), info, access)
}

// OthersRead reports whether any user may read a file.
func (h *Host) OthersRead(name string, info fs.FileInfo) bool { return othersRead(h.Path(name), info) }

// GiveContents makes a login the owner of everything inside a folder.
func (h *Host) GiveContents(folder, owner string) error {
	if h.Root != "" {
		return nil
	}
	return filepath.WalkDir(folder, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == folder {
			return err
		}
		return chown(name, owner)
	})
}
