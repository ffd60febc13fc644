//go:build linux

package lab

import (
	"context"

	"keelson/test/lab/azure"
	"keelson/test/lab/resident"
)

// Misbehave switches on bad habits of Azure's services. It can come before Deploy.
func (l *Lab) Misbehave(ctx context.Context, habits ...azure.Habit) error {
	_, err := resident.Misbehave.Call(ctx, l.client, habits)
	return err
}

// Behave ends them all.
func (l *Lab) Behave(ctx context.Context) error {
	_, err := resident.Behave.Call(ctx, l.client, resident.None{})
	return err
}

// Tally returns what the habits have done since the lab started.
func (l *Lab) Tally(ctx context.Context) (azure.Tally, error) {
	return resident.GetTally.Call(ctx, l.client, resident.None{})
}

// Blobs lists the blob container, in order of name, whatever the habits.
func (l *Lab) Blobs(ctx context.Context) ([]azure.Blob, error) {
	return resident.ListBlobs.Call(ctx, l.client, resident.None{})
}

// ReadBlob returns the content of a blob.
func (l *Lab) ReadBlob(ctx context.Context, name string) ([]byte, error) {
	return resident.ReadBlob.Call(ctx, l.client, name)
}
