package messages

// Workspace is a named set of repositories that tasks and queries cover together.
type Workspace struct {
	Name  string       `json:"name"`
	Repos []Repository `json:"repos"`
}

// Repository is a workspace's name for a main checkout. A disabled one is left out of new tasks, indexing and queries.
type Repository struct {
	Name    string `json:"name"`
	Path    string `json:"path"`
	Enabled bool   `json:"enabled"`
}

// Scope picks repositories: those named, or else all that are enabled, of the workspace
// named, or else of the one that goes with the caller's place.
type Scope struct {
	Workspace string   `json:"workspace"`
	Repos     []string `json:"repos"`
	Shell     Shell    `json:"shell"`
}
