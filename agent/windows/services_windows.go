package windows

import (
	"errors"
	"sync"
	"time"
	"unsafe"

	win "golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

// serviceTurn keeps the calls of concurrent steps apart. None of them waits for a service.
var serviceTurn sync.Mutex

// withService opens a service with no more rights than the work needs, so that any user can look.
func withService(name string, rights uint32, work func(*mgr.Service) error) error {
	serviceTurn.Lock()
	defer serviceTurn.Unlock()
	manager, err := win.OpenSCManager(nil, nil, win.SC_MANAGER_CONNECT)
	if err != nil {
		return err
	}
	defer win.CloseServiceHandle(manager) //nolint:errcheck // nothing is lost
	handle, err := win.OpenService(manager, wide(name), rights)
	if err != nil {
		return err
	}
	service := &mgr.Service{Name: name, Handle: handle}
	defer service.Close()
	return work(service)
}

var states = map[svc.State]State{svc.Stopped: Stopped, svc.StartPending: Starting, svc.StopPending: Stopping}

func (local) Service(name string) (found *Service, err error) {
	err = withService(name, win.SERVICE_QUERY_CONFIG|win.SERVICE_QUERY_STATUS, func(s *mgr.Service) error {
		status, err := s.Query()
		if err != nil {
			return err
		}
		read, known := Service{HasRun: status.Win32ExitCode != uint32(win.ERROR_SERVICE_NEVER_STARTED)}, false
		if read.State, known = states[status.State]; !known {
			read.State = Running // or paused, which ours cannot be
		}
		if read.State == Stopped && read.HasRun {
			if read.Failure = status.Win32ExitCode; read.Failure == uint32(win.ERROR_SERVICE_SPECIFIC_ERROR) {
				read.Failure = max(status.ServiceSpecificExitCode, 1)
			}
		}
		if read.ServiceConfig, err = configOf(s); err != nil {
			return err
		}
		if read.Retries, err = retriesOf(s); err != nil {
			return err
		}
		found = &read
		return nil
	})
	return found, unless(err, win.ERROR_SERVICE_DOES_NOT_EXIST)
}

// configOf reads less than mgr.Service.Config does.
func configOf(s *mgr.Service) (ServiceConfig, error) {
	const most = 8 << 10 // the documented limit of either answer
	var needed uint32
	basic := (*win.QUERY_SERVICE_CONFIG)(unsafe.Pointer(new([most / 8]uint64)))
	if err := win.QueryServiceConfig(s.Handle, basic, most, &needed); err != nil {
		return ServiceConfig{}, err
	}
	c := ServiceConfig{Name: s.Name, Command: win.UTF16PtrToString(basic.BinaryPathName), AtBoot: basic.StartType == win.SERVICE_AUTO_START}
	c.Disabled = basic.StartType == win.SERVICE_DISABLED
	for at := basic.Dependencies; at != nil && *at != 0; {
		need := win.UTF16PtrToString(at)
		units, _ := win.UTF16FromString(need)
		c.Needs, at = append(c.Needs, need), (*uint16)(unsafe.Add(unsafe.Pointer(at), 2*len(units)))
	}
	// That of one of Windows' own services is in a resource file, which may not be there.
	described := unsafe.Pointer(new([most / 8]uint64))
	if win.QueryServiceConfig2(s.Handle, win.SERVICE_CONFIG_DESCRIPTION, (*byte)(described), most, &needed) == nil {
		c.Description = win.UTF16PtrToString((*win.SERVICE_DESCRIPTION)(described).Description)
	}
	return c, nil
}

func retriesOf(s *mgr.Service) (delays []time.Duration, err error) {
	if onExitCode, err := s.RecoveryActionsOnNonCrashFailures(); !onExitCode {
		return nil, err
	}
	actions, err := s.RecoveryActions()
	for _, action := range actions {
		if action.Type == mgr.ServiceRestart {
			delays = append(delays, action.Delay)
		}
	}
	return delays, err
}

const kind, onError = win.SERVICE_WIN32_OWN_PROCESS, win.SERVICE_ERROR_NORMAL

func createService(c ServiceConfig) error {
	serviceTurn.Lock()
	defer serviceTurn.Unlock()
	manager, err := mgr.Connect()
	if err != nil {
		return err
	}
	defer manager.Disconnect() //nolint:errcheck // nothing is lost
	handle, err := win.CreateService(manager.Handle, wide(c.Name), wide(c.Name), win.SERVICE_ALL_ACCESS, kind, startType(c.AtBoot), onError, wide(c.Command), nil, nil, nil, nil, nil)
	if err != nil {
		return err
	}
	return win.CloseServiceHandle(handle)
}

func (local) PutService(c ServiceConfig) error {
	// mgr would quote the command, and could not empty the list of dependencies.
	var noNeeds [2]uint16
	err := createService(c)
	existed := errors.Is(err, win.ERROR_SERVICE_EXISTS)
	if err != nil && !existed {
		return err
	}
	return withService(c.Name, win.SERVICE_ALL_ACCESS, func(s *mgr.Service) (err error) {
		if existed {
			if err := win.ChangeServiceConfig(s.Handle, kind, startType(c.AtBoot), onError, wide(c.Command), nil, nil, &noNeeds[0], wide("LocalSystem"), wide(""), nil); err != nil {
				return err
			}
		}
		var actions []mgr.RecoveryAction
		for _, delay := range c.Retries {
			actions = append(actions, mgr.RecoveryAction{Type: mgr.ServiceRestart, Delay: delay})
		}
		if actions == nil {
			err = s.ResetRecoveryActions()
		} else {
			const day = 24 * 60 * 60
			err = errors.Join(s.SetRecoveryActions(actions, day), s.SetRecoveryActionsOnNonCrashFailures(true), markRegistered())
		}
		if err != nil {
			return err
		}
		return win.ChangeServiceConfig2(s.Handle, win.SERVICE_CONFIG_DESCRIPTION, (*byte)(unsafe.Pointer(&win.SERVICE_DESCRIPTION{Description: wide(c.Description)})))
	})
}

// registeredKey is volatile: a boot deletes it.
const registeredKey = `SOFTWARE\KeelsonRegisteredSinceBoot`

func markRegistered() error {
	const volatile = 1
	var key registry.Key
	result, _, _ := win.NewLazySystemDLL("advapi32.dll").NewProc("RegCreateKeyExW").Call(
		uintptr(registry.LOCAL_MACHINE), uintptr(unsafe.Pointer(wide(registeredKey))), 0, 0, volatile, registry.READ, 0, uintptr(unsafe.Pointer(&key)), 0)
	if uint32(result) != 0 {
		return win.Errno(uint32(result))
	}
	return key.Close()
}

// RegisteredSinceBoot reports whether Windows may not yet recover from a failure that a service
// reports. The setting for that is documented to take effect at the next boot.
func RegisteredSinceBoot() bool {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, registeredKey, registry.READ)
	return err == nil && key.Close() == nil
}

func startType(atBoot bool) uint32 {
	if atBoot {
		return win.SERVICE_AUTO_START
	}
	return win.SERVICE_DEMAND_START
}

func (local) StartAtBoot(name string, atBoot bool) error {
	return withService(name, win.SERVICE_CHANGE_CONFIG, func(s *mgr.Service) error {
		return win.ChangeServiceConfig(s.Handle, win.SERVICE_NO_CHANGE, startType(atBoot), win.SERVICE_NO_CHANGE, nil, nil, nil, nil, nil, nil, nil)
	})
}

func (local) DeleteService(name string) error {
	return unless(withService(name, win.DELETE, (*mgr.Service).Delete), win.ERROR_SERVICE_DOES_NOT_EXIST, win.ERROR_SERVICE_MARKED_FOR_DELETE)
}

func (local) StartService(name string) error {
	return unless(withService(name, win.SERVICE_START, func(s *mgr.Service) error { return s.Start() }), win.ERROR_SERVICE_ALREADY_RUNNING)
}

func (local) StopService(name string) error {
	return unless(withService(name, win.SERVICE_STOP, func(s *mgr.Service) error {
		_, err := s.Control(svc.Stop)
		return err
	}), win.ERROR_SERVICE_NOT_ACTIVE, win.ERROR_SERVICE_CANNOT_ACCEPT_CTRL, win.ERROR_SERVICE_DOES_NOT_EXIST)
}

func (local) Dependents(name string) (names []string, err error) {
	err = withService(name, win.SERVICE_ENUMERATE_DEPENDENTS, func(s *mgr.Service) (err error) {
		names, err = s.ListDependentServices(svc.Active)
		return err
	})
	return names, unless(err, win.ERROR_SERVICE_DOES_NOT_EXIST)
}
