package windows

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	win "golang.org/x/sys/windows"
)

// unless returns an error that is none of those expected.
func unless(err error, expected ...error) error {
	for _, e := range expected {
		if errors.Is(err, e) {
			return nil
		}
	}
	return err
}

// wide returns a text as Windows takes it. As there, it ends at a NUL.
func wide(text string) *uint16 {
	text, _, _ = strings.Cut(text, "\x00")
	units, _ := win.UTF16PtrFromString(text)
	return units
}

// An hresult is the failure of a COM or DISM call.
type hresult uint32

// check returns the error in a function's result. A result that is not negative is a success.
func check(result uintptr) error {
	if int32(result) < 0 {
		return hresult(result)
	}
	return nil
}

func (h hresult) Error() string { return fmt.Sprintf("%v (0x%08x)", h.Unwrap(), uint32(h)) }

// Unwrap returns the system's own error, if the result only wraps one, so that a full disk is seen as such.
func (h hresult) Unwrap() error {
	if h>>16 == 0x8000|win.FACILITY_WIN32 {
		return syscall.Errno(h & 0xffff)
	}
	return syscall.Errno(h)
}

// call calls a function of a system library that returns an HRESULT.
//
//go:uintptrescapes
func call(library *win.LazyDLL, function string, args ...uintptr) (result uint32, err error) {
	proc := library.NewProc(function)
	if err := proc.Find(); err != nil {
		return 0, fmt.Errorf("%w: %v", ErrAbsent, err) //nolint:errorlint // or a missing library would pass for a missing file
	}
	r, _, _ := proc.Call(args...)
	if err := check(r); err != nil {
		return 0, fmt.Errorf("%s: %w", function, err)
	}
	return uint32(r), nil
}
