package main

import "testing"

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
