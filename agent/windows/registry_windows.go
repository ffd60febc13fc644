package windows

import (
	"strings"

	"golang.org/x/sys/windows/registry"
)

func (local) Value(key, name string) (*Value, error) {
	k, err := registry.OpenKey(registry.LOCAL_MACHINE, key, registry.QUERY_VALUE)
	if err != nil {
		return nil, unless(err, registry.ErrNotExist)
	}
	defer k.Close()
	switch _, kind, err := k.GetValue(name, nil); {
	case err != nil:
		return nil, unless(err, registry.ErrNotExist)
	case kind == registry.DWORD:
		number, _, err := k.GetIntegerValue(name)
		return &Value{Number: uint32(number)}, err
	case kind == registry.MULTI_SZ:
		lines, _, err := k.GetStringsValue(name)
		return &Value{Text: strings.Join(lines, "\n"), Lines: true}, err
	}
	text, _, err := k.GetStringValue(name)
	return &Value{Text: text}, err
}

func (local) SetValue(key, name string, value Value) error {
	k, _, err := registry.CreateKey(registry.LOCAL_MACHINE, key, registry.SET_VALUE)
	if err != nil {
		return err
	}
	defer k.Close()
	switch {
	case value.Lines:
		return k.SetStringsValue(name, strings.FieldsFunc(value.Text, func(c rune) bool { return c == '\n' }))
	case value.Text != "":
		return k.SetStringValue(name, value.Text)
	}
	return k.SetDWordValue(name, value.Number)
}

func (local) DeleteValue(key, name string) error {
	k, err := registry.OpenKey(registry.LOCAL_MACHINE, key, registry.SET_VALUE)
	if err != nil {
		return unless(err, registry.ErrNotExist)
	}
	defer k.Close()
	return unless(k.DeleteValue(name), registry.ErrNotExist)
}
