package config

import (
	"cmp"
	"path/filepath"
)

// workspaceFile is what one workspace may set for its own tasks.
type workspaceFile struct {
	Budgets    Budgets    `yaml:"budgets"`
	Escalation Escalation `yaml:"escalation"`
	Frontier   struct {
		Enabled Flag `yaml:"enabled"`
	} `yaml:"frontier"`
}

func (w *workspaceFile) validate() *fault { return w.Budgets.validate() }

// WorkspaceFile is where a workspace's settings are, beside the configuration at path.
func WorkspaceFile(path, workspace string) string {
	return filepath.Join(filepath.Dir(path), "workspaces", workspace+".yaml")
}

// Under returns t with the workspace file at path laid over it, if there is one. With an
// error the frontier is off, since the file may be what keeps a workspace's code here.
func (t Tasks) Under(path string) (Tasks, error) {
	w := workspaceFile{Budgets: t.Budgets, Escalation: t.Escalation}
	w.Frontier.Enabled = t.Frontier.Enabled
	text, err := Read(path)
	if err = cmp.Or(err, parse(path, text, &w)); err != nil {
		t.Frontier.Enabled = false
		return t, err
	}
	t.Budgets, t.Escalation, t.Frontier.Enabled = w.Budgets, w.Escalation, w.Frontier.Enabled
	return t, nil
}
