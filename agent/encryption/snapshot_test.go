package encryption

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"go.etcd.io/bbolt"

	"keelson/test/fixture"
)

func TestEachRevisionIsReadOnceAcrossPortions(t *testing.T) {
	for _, count := range []byte{0, 1, 4, 9} {
		database := filepath.Join(t.TempDir(), "db")
		db := fixture.Must(bbolt.Open(database, 0o600, nil))
		var want, got []byte
		err := db.Update(func(tx *bbolt.Tx) (err error) {
			revisions := fixture.Must(tx.CreateBucket([]byte("key")))
			for i := range count {
				want, err = append(want, i), errors.Join(err, revisions.Put([]byte{i}, make([]byte, portion/4)))
			}
			return err
		})
		err = errors.Join(err, db.Close(), eachRevision(database, func(revision, _ []byte) error {
			got = append(got, revision...)
			return nil
		}))
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("read %v of %v: %v", got, want, err)
		}
	}
}
