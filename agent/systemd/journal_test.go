package systemd

import "testing"

func TestAnEarlierCrashIsLeftOutOfTheLog(t *testing.T) {
	const exit = "kubelet.service: Main process exited, code=exited, status=1/FAILURE\n"
	for log, want := range map[string]string{
		"starting\n":    "starting\n",
		"swap\n" + exit: "swap\n" + exit,
		"swap\n" + exit + "memory\n" + exit + "starting\n": "memory\n" + exit + "starting\n",
	} {
		if got := fromLastCrash(log); got != want {
			t.Errorf("%q gave %q", log, got)
		}
	}
}
