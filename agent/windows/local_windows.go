package windows

import (
	"unsafe"

	win "golang.org/x/sys/windows"
)

type local struct{}

// Local returns the machine that this program runs on.
func Local() Machine { return local{} }

// Build returns the number of the running Windows' build, or 0 on another system.
func Build() int { return int(win.RtlGetVersion().BuildNumber) }

// Reboot needs a privilege that administrators hold, switched off.
func (local) Reboot() error {
	var token win.Token
	if err := win.OpenProcessToken(win.CurrentProcess(), win.TOKEN_ADJUST_PRIVILEGES|win.TOKEN_QUERY, &token); err != nil {
		return err
	}
	defer token.Close()
	privileges := win.Tokenprivileges{PrivilegeCount: 1, Privileges: [1]win.LUIDAndAttributes{{Attributes: win.SE_PRIVILEGE_ENABLED}}}
	if err := win.LookupPrivilegeValue(nil, wide("SeShutdownPrivilege"), &privileges.Privileges[0].Luid); err != nil {
		return err
	}
	if err := win.AdjustTokenPrivileges(token, false, &privileges, 0, nil, nil); err != nil {
		return err
	}
	const reason = win.SHTDN_REASON_MAJOR_OPERATINGSYSTEM | win.SHTDN_REASON_MINOR_RECONFIG | win.SHTDN_REASON_FLAG_PLANNED
	err := win.InitiateSystemShutdownEx(nil, wide("Keelson's agent is restarting this node."), 0, true, true, reason)
	return unless(err, win.ERROR_SHUTDOWN_IN_PROGRESS)
}

// AssetTag returns the firmware's tag for the chassis, by which Azure marks its machines.
func AssetTag() string {
	const rawSMBIOS = 'R'<<24 | 'S'<<16 | 'M'<<8 | 'B'
	get := win.NewLazySystemDLL("kernel32.dll").NewProc("GetSystemFirmwareTable")
	size, _, _ := get.Call(rawSMBIOS, 0, 0, 0)
	table := make([]byte, uint32(size)+1)
	_, _, _ = get.Call(rawSMBIOS, 0, uintptr(unsafe.Pointer(&table[0])), size) // if it fails, the table has no chassis
	return chassisTag(table)
}
