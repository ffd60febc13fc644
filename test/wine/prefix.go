//go:build linux

package wine

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"keelson/test/lab/cache"
	"keelson/test/lab/command"
)

// Debian's programs.
const (
	loader   = "/usr/lib/wine/wine64"
	server   = "/usr/lib/wine/wineserver64"
	compiler = "x86_64-w64-mingw32-gcc"
	dumper   = "x86_64-w64-mingw32-objdump"
)

//go:embed libraries
var libraries embed.FS

// exports has the functions of each library that is stood in for. Go's runtime needs the first.
var exports = map[string]string{
	"bcryptprimitives": "ProcessPrng=advapi32.SystemFunction036",
	"dismapi": "DismInitialize DismOpenSession DismCloseSession DismDelete DismGetLastErrorMessage " +
		"DismGetFeatureInfo DismEnableFeature DismGetCapabilityInfo DismAddCapability",
	"computenetwork": "HcnEnumerateNetworks HcnOpenNetwork HcnCreateNetwork HcnQueryNetworkProperties HcnCloseNetwork HcnDeleteNetwork HcnEnumerateLoadBalancers",
	"vmcompute":      "HNSCall",
	"hnetcfg":        "DllGetClassObject",
	"iphlpapi":       "GetIpInterfaceEntry SetIpInterfaceEntry",
	"sechost":        "ChangeServiceConfig2W=changeRecovery QueryServiceConfig2W=queryRecovery",
}

// wrapped are those of the libraries that wine has, and whose other functions stay its own.
var wrapped = []string{"iphlpapi", "sechost"}

// environment keeps wine from fetching gecko or mono, and from the user's own files.
func environment(prefix string, overrides ...string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + prefix, "WINEPREFIX=" + prefix, "WINESERVER=" + server, "WINEDEBUG=-all", "LC_ALL=C.UTF-8",
		"WINEDLLOVERRIDES=" + strings.Join(append(overrides, "mscoree,mshtml,winemenubuilder.exe="), ";"),
	}
}

// blankPrefix returns a new Windows that reports the build of Server 2022.
func blankPrefix(store cache.Cache) (string, error) {
	const script = `"$0" wineboot --init &&
"$0" reg add 'HKLM\Software\Microsoft\Windows NT\CurrentVersion' /f /v CurrentBuildNumber /d 20348 &&
"$0" reg add 'HKLM\Software\Microsoft\Windows NT\CurrentVersion' /f /v CurrentMajorVersionNumber /t REG_DWORD /d 10 &&
"$0" reg add 'HKLM\Software\Microsoft\Windows NT\CurrentVersion' /f /v CurrentMinorVersionNumber /t REG_DWORD /d 0 &&
"$0" reg add 'HKLM\System\CurrentControlSet\Control\ProductOptions' /f /v ProductType /d ServerNT &&
"$WINESERVER" --wait && rm "$WINEPREFIX/dosdevices/z:" && echo disable >"$WINEPREFIX/.update-timestamp"`
	version, err := exec.Command(loader, "--version").Output()
	if err != nil {
		return "", err
	}
	return store.Get(cache.Entry{Name: "wine-prefix", Doing: "setting up wine", Recipe: []string{string(version), script}, Make: func(dir string) error {
		cmd := exec.Command("unshare", "--net", "--pid", "--kill-child", "bash", "-c", script, loader)
		cmd.Env = environment(dir)
		return command.Run(cmd)
	}})
}

// standInLibraries returns a folder with what wine lacks of Windows' system32.
func standInLibraries(store cache.Cache, prefix string) (string, error) {
	recipe := []string{prefix}
	for _, functions := range exports {
		recipe = append(recipe, functions)
	}
	names, _ := fs.Glob(libraries, "libraries/*") // the pattern is valid
	for _, name := range names {
		text, _ := libraries.ReadFile(name)
		recipe = append(recipe, string(text))
	}
	slices.Sort(recipe)
	return store.Get(cache.Entry{Name: "wine-libraries", Doing: "compiling the stand-ins for Windows' libraries", Recipe: recipe, Make: func(dir string) error {
		if err := os.CopyFS(dir, libraries); err != nil {
			return err
		}
		run := func(args ...string) error {
			cmd := exec.Command(compiler, args...)
			cmd.Dir = filepath.Join(dir, "libraries")
			return command.Run(cmd)
		}
		if err := run("-c", "-Wall", "-Werror", "-D_WIN32_WINNT=0x0a00", "state.c", "dism.c", "hns.c", "firewall.c", "recovery.c"); err != nil {
			return err
		}
		for name, functions := range exports {
			if slices.Contains(wrapped, name) {
				forwarded, err := keepWinesOwn(name, prefix, dir)
				if functions += forwarded; err != nil {
					return err
				}
			}
			objects := []string{"dism.o", "hns.o", "firewall.o", "-lole32", "-loleaut32"}
			if name == "sechost" { // which every process loads before those
				objects = []string{"recovery.o"}
			}
			err := os.WriteFile(filepath.Join(dir, "libraries", name+".def"), []byte("EXPORTS\n"+strings.ReplaceAll(functions, " ", "\n")+"\n"), 0o644)
			if err = errors.Join(err, run(append([]string{"-shared", "-s", "-o", "../" + name + ".dll", name + ".def", "state.o"}, objects...)...)); err != nil {
				return err
			}
		}
		return os.RemoveAll(filepath.Join(dir, "libraries"))
	}})
}

// keepWinesOwn copies one of wine's libraries under another name, and returns the exports that lead to the copy.
func keepWinesOwn(name, prefix, dir string) (forwarded string, err error) {
	library, copied := filepath.Join(prefix, system32, name+".dll"), "wine_"+name
	image, err := os.ReadFile(library)
	listing, dumpErr := exec.Command(dumper, "-p", library).Output()
	if err = errors.Join(err, dumpErr); err != nil {
		return "", err
	}
	_, table, _ := strings.Cut(string(listing), "[Ordinal/Name Pointer] Table")
	table, _, _ = strings.Cut(table, "\n\n")
	for _, found := range regexp.MustCompile(`(?m)\] ([A-Za-z]\w+)$`).FindAllStringSubmatch(table, -1) {
		if !regexp.MustCompile(`\b` + found[1] + `\b`).MatchString(exports[name]) {
			forwarded += " " + found[1] + "=" + copied + "." + found[1]
		}
	}
	if forwarded == "" {
		return "", fmt.Errorf("%s lists no exports of %s", dumper, library)
	}
	// With its signature, wine would look for it among its own under the new name.
	return forwarded, os.WriteFile(filepath.Join(dir, copied+".dll"), bytes.Replace(image, []byte("Wine builtin"), []byte("Wine's copy,"), 1), 0o644)
}
