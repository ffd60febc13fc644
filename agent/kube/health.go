package kube

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"keelson/agent/host"
)

// Healthy returns nil if a health endpoint says so, or else what it does say.
func (c *Client) Healthy(ctx context.Context, at string) error {
	client, err := c.connect()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// Not through the REST layer, which cuts an error's body short.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.Server+at, nil)
	if err != nil {
		return err
	}
	response, err := client.Client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<16))
	if err != nil || response.StatusCode == http.StatusOK {
		return err
	}
	var failing []string
	for line := range strings.Lines(string(body)) {
		if check, ok := strings.CutPrefix(line, "[-]"); ok {
			name, _, _ := strings.Cut(check, " ")
			failing = append(failing, name)
		}
	}
	if len(failing) > 0 {
		return fmt.Errorf("%s%s: these checks fail: %s", c.Server, at, strings.Join(failing, ", "))
	}
	return fmt.Errorf("%s%s: %s: %s", c.Server, at, response.Status, host.LastError(string(body)))
}
