//go:build linux

package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"keelson/test/lab/manager"
	"keelson/test/lab/resident"
)

// Adjust applies adjustments to the hosts that templates make from now on.
func (l *Lab) Adjust(ctx context.Context, adjustments ...Adjustment) error {
	_, err := resident.Adjust.Call(ctx, l.client, adjustments)
	return err
}

// Call calls Resource Manager with every right, waits for the operation if
// there is one, and returns the first answer's body. The path has its api-version.
func (l *Lab) Call(ctx context.Context, method, path, body string) ([]byte, error) {
	if _, err := resident.Prepare.Call(ctx, l.client, resident.Preparation{Guess: true}); err != nil {
		return nil, err
	}
	first, err := resident.Ask.Call(ctx, l.client, resident.Question{Method: method, URL: path, Body: []byte(body)})
	if err != nil {
		return nil, err
	} else if first.Status >= http.StatusBadRequest {
		return nil, fmt.Errorf("%s %s: %d %s", method, path, first.Status, first.Body)
	}
	for at := first.Header.Get("Azure-AsyncOperation"); at != ""; time.Sleep(50 * time.Millisecond) {
		response, err := resident.Ask.Call(ctx, l.client, resident.Question{Method: http.MethodGet, URL: at})
		if err != nil {
			return nil, err
		}
		var operation struct{ Status string }
		switch err := json.Unmarshal(response.Body, &operation); {
		case operation.Status == "Succeeded":
			return first.Body, nil
		case err != nil || operation.Status != "InProgress" && operation.Status != "Running":
			return nil, fmt.Errorf("%s %s: %s", method, path, response.Body)
		}
	}
	return first.Body, nil
}

// BeforeExtension has a shell script run once on each host with a role or a name,
// before Resource Manager next runs its extension. The host need not exist yet.
func (l *Lab) BeforeExtension(ctx context.Context, roleOrName, script string) error {
	_, err := resident.Plant.Call(ctx, l.client, resident.Planting{RoleOrName: roleOrName, Script: script})
	return err
}

// ExposeService adds what a cloud controller would: a route, a security rule, a
// rule in each load balancer, and a pool that every interface and scale set joins.
func (l *Lab) ExposeService(ctx context.Context) error {
	_, err := resident.Expose.Call(ctx, l.client, resident.None{})
	return err
}

// CheckService names the resources that have lost what ExposeService added.
func (l *Lab) CheckService(ctx context.Context) error {
	_, err := resident.CheckExposed.Call(ctx, l.client, resident.None{})
	return err
}

// A Write is one change to a resource.
type Write = manager.Write

// Writes returns what deployments and requests have changed, oldest first.
func (l *Lab) Writes(ctx context.Context) ([]Write, error) {
	record, err := resident.GetRecord.Call(ctx, l.client, resident.None{})
	return record.Writes, err
}

// ExtensionRuns returns a host's name for each time that Resource Manager has started its extension, oldest first.
func (l *Lab) ExtensionRuns(ctx context.Context) ([]string, error) {
	record, err := resident.GetRecord.Call(ctx, l.client, resident.None{})
	return record.Runs, err
}
