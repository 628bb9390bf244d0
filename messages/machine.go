package messages

// Machine is the hardware, as far as this process may use it.
type Machine struct {
	CPU string `json:"cpu"`
	// Cores counts physical ones.
	Cores     int    `json:"cores"`
	RAMTotal  uint64 `json:"ram_total_bytes"`
	RAMFree   uint64 `json:"ram_free_bytes"`
	DiskTotal uint64 `json:"disk_total_bytes"`
	DiskFree  uint64 `json:"disk_free_bytes"`
	// Limited is true if a cgroup allows less than the machine has.
	Limited bool  `json:"limited"`
	GPUs    []GPU `json:"gpus"`
	// Problems are the probes that were skipped, and why.
	Problems []string `json:"problems"`
}

// GPU is one card. A Unified one has no memory of its own: its figures are a share of the RAM.
type GPU struct {
	Name    string `json:"name"`
	Vendor  string `json:"vendor"`
	Total   uint64 `json:"total_bytes"`
	Free    uint64 `json:"free_bytes"`
	Unified bool   `json:"unified"`
}

// FitLevel is how a model fits a machine.
type FitLevel string

// The levels, best first.
const (
	FitGPU FitLevel = "gpu"
	// FitOffload has every layer on the GPU, but some experts in RAM.
	FitOffload  FitLevel = "offload"
	FitSplit    FitLevel = "split"
	FitCPU      FitLevel = "cpu"
	FitUnknown  FitLevel = "unknown"
	FitTooLarge FitLevel = "too-large"
)

// Fit is where a model would go, and what it would take.
type Fit struct {
	Name      string   `json:"name"`
	Level     FitLevel `json:"fit"`
	RAMBytes  uint64   `json:"ram_bytes"`
	VRAMBytes uint64   `json:"vram_bytes"`
	Context   int      `json:"context"`
	// Args are llama-server's, less the model's file and the address.
	Args []string `json:"args"`
	Why  string   `json:"why"`
}

// Ceiling holds a placement below what ran out of memory. A zero field sets no limit.
type Ceiling struct {
	VRAMBytes uint64 `json:"vram_bytes,omitempty"`
	Context   int    `json:"context,omitempty"`
}

// Runtime is the state of the local model server.
type Runtime struct {
	// State is loading, serving, sleeping or stopped, or one of the policy's holds.
	State    string `json:"state"`
	Mode     string `json:"mode"`
	Endpoint string `json:"endpoint"`
	// Fit is the placement that it runs with, or last ran with.
	Fit   *Fit   `json:"placement"`
	Actor Status `json:"actor"`
}

// RuntimeStart loads the model now. Afresh forgets what once ran out of memory.
type RuntimeStart struct {
	Shell   Shell `json:"shell"`
	Restart bool  `json:"restart"`
	Afresh  bool  `json:"afresh"`
}
