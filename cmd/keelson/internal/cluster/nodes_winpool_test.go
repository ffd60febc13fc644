package cluster

import (
	"strings"
	"testing"
	"time"
)

func TestAWindowsPoolIsToldTheNodePorts(t *testing.T) {
	const flag = "apiServerConfig.--service-node-port-range"
	if got := mustBuild(t, draft(minimal, windowsFirst+kc+flag+"=20000-22767"), Options{}).Nodes["workers"].Windows.NodePorts; got != "20000-22767" {
		t.Errorf("its config has %q", got)
	}
	d := draft(minimal, windowsFirst+kc+flag+"=high")
	if _, _ = d.Build(Options{Now: time.Now()}); len(d.Problems) != 1 || !strings.Contains(d.Problems.Error(), flag+": must be a range of ports") {
		t.Errorf("the problems are: %v", d.Problems)
	}
}
