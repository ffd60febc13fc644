//go:build unix

package host

import (
	"bytes"
	"errors"
	"os"

	"keelson/agent/azure"
)

func native(name string) string { return name }

func environment() []string {
	return []string{
		"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C", "DEBIAN_FRONTEND=noninteractive",
		"NEEDRESTART_SUSPEND=1", // after apt, it would restart the guest agent that runs the extension
	}
}

func remove(file string) error { return os.Remove(file) }

func removeAll(file string) error { return os.RemoveAll(file) }

// Replace is os.Rename, also onto a program that runs.
func Replace(from, to string) error { return os.Rename(from, to) }

// SyncFolder makes a folder's entries outlast a power cut. It takes the real path.
func SyncFolder(name string) error {
	folder, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// CheckOwnFolders has nothing to check: only root can write where the agent's folders are.
func (*Host) CheckOwnFolders() error { return nil }

// TakeOwnFolders has nothing to do, for the same reason.
func (*Host) TakeOwnFolders() error { return nil }

func (h *Host) assetTag() string {
	tag, _ := h.ReadFile(azure.AssetTagFile)
	return string(bytes.TrimSpace(tag))
}
