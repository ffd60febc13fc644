package crash

import (
	"strings"
	"sync"
	"testing"
)

func faulty() int { panic("planted") }

func TestAPanicThatIsRaisedAgainKeepsItsPlace(t *testing.T) {
	once := sync.OnceValue(func() int {
		defer Keep()
		return faulty()
	})
	for call := range 2 {
		func() {
			defer func() {
				p := Recovered(recover())
				if !strings.HasPrefix(p.Error(), "panic: planted\nin keelson/agent/crash.faulty ") || !strings.Contains(p.Stack, "crash.faulty") {
					t.Errorf("call %d: %v\n%s", call, p, p.Stack)
				}
			}()
			once()
		}()
	}
}
