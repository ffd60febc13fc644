package encryption

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"

	"keelson/agent/failure"
	"keelson/agent/wait"
)

// Opens refuses a snapshot, given as a member's database, whose Secrets this master could not read.
func (m *Member) Opens(ctx context.Context, database string) error {
	secrets, text, err := m.readSnapshot(database)
	if err != nil {
		return failure.SnapshotInvalid.Wrap(err)
	}
	var s State
	if r, err := decodeRecord(text); err == nil {
		s = r.State
	}
	if !m.Keys.Own {
		s.store(slices.Collect(maps.Values(secrets))...)
	}
	if i := slices.IndexFunc(s.Stored, m.Keys.names); i >= 0 {
		s.Vault = s.Stored[i]
	}
	if err := m.Keys.Cover(s.Stored, s.Vault); err != nil {
		return failure.EncryptionKeyMissing.New("in the snapshot, %s", failure.Of(err).Evidence())
	}
	if key, _ := s.Vault.Vault(); m.Keys.names(s.Vault) {
		return wait.Polite.Until(ctx, func() error { return m.Vault.TryKey(ctx, key.Version) })
	}
	return nil
}

// readSnapshot returns the key of each Secret, and the record. The database holds
// every revision since the last compaction, oldest first.
func (m *Member) readSnapshot(database string) (secrets map[string]Key, record []byte, err error) {
	// A revision takes 17 bytes, and a deletion has a mark after it.
	const deletionLength = 18
	secrets, prefix := map[string]Key{}, m.secretsPrefix()
	err = eachRevision(database, func(revision, encoded []byte) error {
		var kv mvccpb.KeyValue
		err := proto.Unmarshal(encoded, &kv)
		switch name := string(kv.Key); {
		case name == recordKey:
			record = kv.Value
		case len(revision) == deletionLength:
			delete(secrets, name)
		case strings.HasPrefix(name, prefix):
			secrets[name] = m.Keys.of(kv.Value)
		}
		return err
	})
	return secrets, record, err
}

// portion is how many bytes are read at each opening of a database. What has been read stays mapped until that is closed.
const portion = 4 << 20

func eachRevision(database string, visit func(revision, encoded []byte) error) (err error) {
	for next := []byte{}; next != nil && err == nil; {
		next, err = readPortion(database, next, visit)
	}
	return err
}

// readPortion returns the revision to go on from, or nil after the last.
func readPortion(database string, from []byte, visit func(revision, encoded []byte) error) (next []byte, err error) {
	db, err := bbolt.Open(database, 0, &bbolt.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	err = db.View(func(tx *bbolt.Tx) error {
		revisions := tx.Bucket([]byte("key"))
		if revisions == nil {
			return fmt.Errorf("%s is not etcd's database", database)
		}
		cursor := revisions.Cursor()
		revision, encoded := cursor.Seek(from)
		for read := 0; revision != nil && read < portion; revision, encoded = cursor.Next() {
			if err := visit(revision, encoded); err != nil {
				return err
			}
			read += len(encoded)
		}
		next = slices.Clone(revision)
		return nil
	})
	return next, err
}
