package armexpand

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
)

// PowerShell returns a command for the pwsh that a Run has installed. It keeps
// its caches in home, and sends no telemetry.
func PowerShell(ctx context.Context, home string, args ...string) *exec.Cmd {
	prefix := filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache")), "keelson", "arm")
	cmd := exec.CommandContext(ctx, filepath.Join(prefix, "bin", "pwsh"), args...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "CONDA_PREFIX=" + prefix,
		"DOTNET_ROOT=" + filepath.Join(prefix, "lib", "dotnet"), "DOTNET_ROLL_FORWARD=Major", "DOTNET_EnableDiagnostics=0",
		"DOTNET_CLI_TELEMETRY_OPTOUT=1", "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "POWERSHELL_DIAGNOSTICS_OPTOUT=1",
	}
	return cmd
}
