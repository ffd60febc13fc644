package etcd

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"time"

	"keelson/agent/etcd/membership"
	"keelson/agent/host"
	"keelson/agent/wait"
)

// The founding record says that the cluster has served. It is written once etcd has
// a quorum and before any API server starts, so where there is none, no data has
// been lost. It is kept in the blob container, which outlives every master, and on
// each master's OS disk.
const (
	recordBlob = "founded.json"
	recordFile = "/var/lib/keelson/etcd-founded"
)

func (m *Master) readRecord(ctx context.Context) (membership.Record, error) {
	if !m.Azure.HasStorage() {
		return membership.RecordAbsent, nil
	}
	found, err := m.Azure.Get(ctx, recordBlob, io.Discard)
	switch {
	case err != nil:
		return membership.RecordUnread, err
	case found:
		return membership.RecordPresent, nil
	}
	return membership.RecordAbsent, nil
}

// note is the content of the record on this master: where else it has been written.
func (m *Master) note() []byte {
	if m.Azure.HasStorage() {
		return []byte("The cluster has served. The blob container says so too.\n")
	}
	return []byte("The cluster has served.\n")
}

// Recorded reports whether this master has written the founding record.
func (m *Master) Recorded(h *host.Host) (bool, error) {
	text, err := h.ReadFile(recordFile)
	return bytes.Equal(text, m.note()), err
}

// Record writes the founding record.
func (m *Master) Record(ctx context.Context, h *host.Host) error {
	if m.Azure.HasStorage() {
		text, err := json.Marshal(struct {
			By membership.Master `json:"by"`
			At time.Time         `json:"at"`
		}{m.Self, time.Now().UTC()})
		if err != nil {
			return err
		}
		if err := wait.Brisk.Until(ctx, func() error { return m.Azure.Put(ctx, recordBlob, bytes.NewReader(text), int64(len(text))) }); err != nil {
			return err
		}
	}
	return h.WriteFile(recordFile, m.note(), public)
}
