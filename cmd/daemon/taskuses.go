package daemon

// taskUses reports whether any task has used the repository whose main checkout is at path.
func (d *daemon) taskUses(path string) bool { return false }
