//go:build unix

package host

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

func ids(owner string) (uid, gid int, err error) {
	login, err := user.Lookup(cmp.Or(owner, "root"))
	if err != nil {
		return 0, 0, err
	}
	uid, uidErr := strconv.Atoi(login.Uid)
	gid, gidErr := strconv.Atoi(login.Gid)
	return uid, gid, errors.Join(uidErr, gidErr)
}

func chown(file, owner string) error {
	uid, gid, err := ids(owner)
	if err != nil {
		return err
	}
	return os.Lchown(file, uid, gid)
}

// OwnedBy reports whether a file belongs to a login, or to root if that is empty.
func OwnedBy(info fs.FileInfo, owner string) bool {
	uid, _, err := ids(owner)
	stat, ok := info.Sys().(*syscall.Stat_t)
	return err == nil && ok && int(stat.Uid) == uid
}

func hasMode(info fs.FileInfo, mode fs.FileMode) bool { return info.Mode().Perm() == mode }

func syncFolder(name string) error {
	folder, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
