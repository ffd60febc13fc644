package main

import (
	"slices"
	"testing"
)

func TestAFailureCountsOnce(t *testing.T) {
	counts := newTally()
	for _, e := range []event{
		{Action: "pass", Package: "a", Test: "TestGood"},
		{Action: "fail", Package: "a", Test: "TestBad"},
		{Action: "fail", Package: "a"},
		{Action: "fail", Package: "does-not-build"},
	} {
		counts.add(e)
	}
	if counts.passed != 1 || counts.failed != 2 {
		t.Errorf("%d passed and %d failed, want 1 and 2", counts.passed, counts.failed)
	}
}

func TestTheEndRepeatsCausesWithoutTheirEvidence(t *testing.T) {
	counts := newTally()
	for test, action := range map[string]string{"TestBad": "fail", "TestLeftOut": "skip"} {
		for _, line := range []string{"    lab: booting", "    a_test.go:7: no way", "    b_test.go:9: worker:", "        kubelet.go:163: started"} {
			counts.add(event{Action: "output", Package: "a", Test: test, Output: line + "\n"})
		}
		counts.add(event{Action: action, Package: "a", Test: test})
	}
	want := []string{"a TestBad\n    a_test.go:7: no way\n    b_test.go:9: worker:", "a TestLeftOut: worker:"}
	if got := slices.Concat(counts.failures, counts.skipped); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
