package store

import "bcode/messages"

const workspacesKey = "workspaces"

// Workspaces returns the zero value if none has been made.
func (s *Store) Workspaces() (messages.Workspaces, error) {
	return recordOrZero[messages.Workspaces](s, workspacesKey)
}

func (b Batch) PutWorkspaces(all messages.Workspaces) { b[workspacesKey] = encode(all) }
