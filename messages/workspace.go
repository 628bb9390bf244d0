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

// MaxWorkspaceRepos bounds the work of one query.
const MaxWorkspaceRepos = 100

// Workspaces is all of them. Current is the one last chosen, if any.
type Workspaces struct {
	Current string      `json:"current"`
	All     []Workspace `json:"all"`
	// LastChange is the id of the change last made, so that a repeat of it succeeds.
	LastChange string `json:"last_change,omitempty"`
}

// WorkspaceAction is the verb of a `workspace` command that changes something.
type WorkspaceAction string

const (
	CreateWorkspace WorkspaceAction = "create"
	UseWorkspace    WorkspaceAction = "use"
	AddRepo         WorkspaceAction = "add"
	EnableRepo      WorkspaceAction = "enable"
	DisableRepo     WorkspaceAction = "disable"
	RemoveRepo      WorkspaceAction = "remove"
)

// WorkspaceChange acts on Scope's workspace. Repo is a name within it, and Path the folder to add.
type WorkspaceChange struct {
	ID     string          `json:"id"`
	Action WorkspaceAction `json:"action"`
	Scope  Scope           `json:"scope"`
	Repo   string          `json:"repo"`
	Path   string          `json:"path"`
}

// The calls on workspaces. ShowWorkspace includes the disabled repositories.
const (
	ListWorkspaces  Call[struct{}, Workspaces]       = "workspaces"
	ShowWorkspace   Call[Scope, Workspace]           = "workspace"
	ChangeWorkspace Call[WorkspaceChange, Workspace] = "workspace/change"
)
