package windows

// The agent's own services.
const (
	// BootService provisions at each boot.
	BootService = "keelson-provision"
	// RebootService reboots a new node once its run has reported.
	RebootService = "keelson-reboot"
)

// HostCommand is the agent's command that the service manager starts, with a service's name.
const HostCommand = "service"

// A Definition is the program that a service runs. Its paths are Windows' own.
type Definition struct {
	Program string   `json:"program"`
	Args    []string `json:"args,omitempty"`
	Env     []string `json:"env,omitempty"`
	// EnvFile has more variables, which may be secret. It need not exist.
	EnvFile string `json:"envFile,omitempty"`
	// Dir is the working folder.
	Dir string `json:"dir,omitempty"`
	// Path is searched before the system's.
	Path []string `json:"path,omitempty"`
	// Once is set if the program's success is the end of its work.
	Once bool `json:"once,omitempty"`
}

// DefinitionFile is where a service's host finds its Definition.
func DefinitionFile(service string) string { return ServiceFolder + "/" + service + ".json" }
