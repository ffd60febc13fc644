// Package outdir writes a folder of private files: a new one whole or not at
// all, and an existing one so that the next run finishes a killed one.
package outdir

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"keelson/agent/host"
	"keelson/agent/wait"
)

// A File is one file to write. Its name is relative, with forward slashes.
type File struct {
	Name    string
	Content []byte
}

// A Folder is an output folder that no other run is writing.
type Folder struct {
	path string
	lock *flock.Flock // nil while the folder does not exist
}

// stagePrefix starts the name of the folder in which files wait.
const stagePrefix = ".keelson-stage-"

// Open waits until no other run is using a folder. It makes nothing, so that a
// run that fails leaves nothing behind.
func Open(ctx context.Context, path string) (*Folder, error) {
	f := &Folder{path: filepath.Clean(path)}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return f, nil
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, fmt.Errorf("%s is a file, not a folder", path)
	}
	return f, f.take(ctx)
}

func (f *Folder) take(ctx context.Context) error {
	const pause = 20 * time.Millisecond
	f.lock = flock.New(f.path, flock.SetFlag(os.O_RDONLY))
	if runtime.GOOS == "windows" { // which cannot lock a folder
		f.lock = flock.New(filepath.Join(f.path, ".lock"))
	}
	taken, err := f.lock.TryLock()
	if err == nil && !taken {
		wait.Say(ctx, "waiting for another run of keelson, which is using "+f.path)
		_, err = f.lock.TryLockContext(ctx, pause)
	}
	if err != nil {
		return fmt.Errorf("lock %s: %w", f.path, err)
	}
	return nil
}

// Close lets other runs use the folder.
func (f *Folder) Close() {
	if f.lock != nil {
		_ = f.lock.Close() // the lock ends with the process at the latest
	}
}

// Write puts files in the folder, and removes those of the stale names that are
// not among them. Other files are left alone.
//
// A new folder appears in one step. An existing one is not exchanged for a new
// one, which would strand a shell that stands in it, the lock, and any file that
// its owner saves meanwhile. Every file is written aside; then the stale ones go,
// while the old first file still names them; then the new first file is moved
// into place, durably, and then the others, which can be made from it.
func (f *Folder) Write(files []File, stale []string) error {
	if f.lock == nil {
		return f.create(files)
	}
	if err := f.sweep(); err != nil {
		return err
	}
	changed, err := f.changed(files)
	if err != nil {
		return err
	}
	wanted := make(map[string]bool, len(files))
	for _, file := range files {
		wanted[file.Name] = true
	}
	stale = slices.DeleteFunc(slices.Clone(stale), func(name string) bool { return wanted[name] || !filepath.IsLocal(name) })
	if len(changed)+len(stale) == 0 {
		return nil
	}
	return f.replace(changed, stale)
}

func (f *Folder) create(files []File) error {
	parent := filepath.Dir(f.path)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	return staged(parent, files, func(stage string) error {
		if err := os.Rename(stage, f.path); err != nil {
			return fmt.Errorf("make %s, which another run may just have made: %w", f.path, err)
		}
		return f.take(context.Background())
	})
}

// sweep removes what a killed run had staged, since that holds keys too.
func (f *Folder) sweep() error {
	left, err := fs.Glob(os.DirFS(f.path), stagePrefix+"*")
	for _, name := range left {
		err = errors.Join(err, os.RemoveAll(filepath.Join(f.path, name)))
	}
	return err
}

// changed returns the files that have to be written, and finds beforehand what
// would stop one from being moved into place.
func (f *Folder) changed(files []File) ([]File, error) {
	var changed []File
	for _, file := range files {
		name := filepath.Join(f.path, file.Name)
		switch info, err := os.Lstat(name); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case info.IsDir():
			return nil, fmt.Errorf("%s is a folder, where a file has to go", name)
		case info.Mode() == 0o600 && info.Size() == int64(len(file.Content)):
			if content, err := os.ReadFile(name); err == nil && bytes.Equal(content, file.Content) {
				continue
			}
		}
		changed = append(changed, file)
	}
	return changed, nil
}

func (f *Folder) replace(files []File, stale []string) error {
	return staged(f.path, files, func(stage string) error {
		if err := makeFolders(f.path, files); err != nil {
			return err
		}
		for _, name := range stale {
			if err := os.Remove(filepath.Join(f.path, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		for i, file := range files {
			name := filepath.Join(f.path, file.Name)
			if err := rename(filepath.Join(stage, file.Name), name); err != nil {
				return err
			}
			if i == 0 {
				_ = host.SyncFolder(filepath.Dir(name)) // not every file system can
			}
		}
		return nil
	})
}

// rename is replaced by tests, to stop a run among its moves.
var rename = os.Rename

// Create writes one private file and never replaces one. A file that is already
// there is fs.ErrExist, unless it has this very content.
func Create(name string, content []byte) error {
	if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && info.Size() == int64(len(content)) {
		if there, err := os.ReadFile(name); err == nil && bytes.Equal(there, content) {
			return nil
		}
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return write(name, content, true)
}

// staged writes files into a new folder beneath parent, for move to take them from.
func staged(parent string, files []File, move func(stage string) error) error {
	stage, err := os.MkdirTemp(parent, stagePrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	if err := makeFolders(stage, files); err != nil {
		return err
	}
	for i, file := range files {
		if err := write(filepath.Join(stage, file.Name), file.Content, i == 0); err != nil {
			return err
		}
	}
	return move(stage)
}

func makeFolders(root string, files []File) error {
	var made []string
	for _, file := range files {
		if folder := filepath.Dir(filepath.Join(root, file.Name)); !slices.Contains(made, folder) {
			if err := os.MkdirAll(folder, 0o700); err != nil {
				return err
			}
			made = append(made, folder)
		}
	}
	return nil
}

func write(name string, content []byte, sync bool) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = f.Write(content); err == nil && sync {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(name) // which this call made
	}
	return err
}
