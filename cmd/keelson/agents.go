package main

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"keelson/agent/download"
	"keelson/agent/host"
	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/arm"
)

// findAgents finds the agents that a model's machines need, and hashes them
// while the caller goes on. Without a URL or a folder, it leaves both the URL
// and the digests for the deployment to ask for.
func findAgents(m *apimodel.Model, base, folder string) (func() (arm.Agents, error), error) {
	if base == "" && folder == "" {
		return nil, nil
	}
	if u, err := url.Parse(base); base != "" && (err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" || strings.ContainsAny(base, " \t")) {
		return nil, errors.New("--agent-url must start with https:// or http://, and name the folder that holds the agents")
	}
	if folder == "" {
		self, err := os.Executable()
		if err == nil {
			self, err = filepath.EvalSymlinks(self)
		}
		if err != nil {
			return nil, fmt.Errorf("find the agents that came with keelson: %w; name their folder with --agent-dir", err)
		}
		folder = filepath.Dir(self)
	}
	names := arm.AgentFiles(m)
	digests, errs := make([]string, len(names)), make([]error, len(names))
	var hashing sync.WaitGroup
	for i, name := range names {
		hashing.Go(func() { digests[i], errs[i] = download.FileDigest(&host.Host{}, filepath.Join(folder, name)) })
	}
	return func() (arm.Agents, error) {
		hashing.Wait()
		agents := arm.Agents{URL: base, SHA256: map[string]string{}}
		for i, name := range names {
			agents.SHA256[name] = digests[i]
		}
		if err := errors.Join(errs...); err != nil {
			return agents, fmt.Errorf("machines check the agent against its digest, so it is needed here: %w; \"make build\" writes every agent beside keelson, or name its folder with --agent-dir", err)
		}
		return agents, nil
	}, nil
}
