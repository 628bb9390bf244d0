package messages

// Pruning is one step through history that has a Number less than Before.
type Pruning struct {
	Before int64
	// After is what the last step returned.
	After string
}

// Backup is one that was written or restored.
type Backup struct {
	File string `json:"file"`
	Keys int    `json:"keys"`
	// SetAside is the folder of the store that a restore has replaced.
	SetAside string `json:"set_aside,omitempty"`
}

// Panic is for the life of an actor that follows so many restarts, so that repeating it does nothing.
type Panic struct {
	Actor    string `json:"actor"`
	Restarts int    `json:"restarts"`
}

// Vitals are the daemon's, just after it has collected garbage.
type Vitals struct {
	HeapBytes  uint64 `json:"heap_bytes"`
	Goroutines int    `json:"goroutines"`
}

// BackUp takes an absolute path. Only a soak's daemon has the other two.
const (
	BackUp      Call[string, Backup]   = "backup"
	InjectPanic Call[Panic, struct{}]  = "soak/panic"
	ShowVitals  Call[struct{}, Vitals] = "soak/vitals"
)
