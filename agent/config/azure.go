package config

import "keelson/agent/input"

// Azure places a node in its cloud.
type Azure struct {
	Location string `yaml:"location,omitempty"`
}

func (a *Azure) validate(*input.Problems) {}
