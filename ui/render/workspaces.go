package render

import "bcode/messages"

func Workspace(w messages.Workspace) string {
	if len(w.Repos) == 0 {
		return "The workspace " + w.Name + " is empty: run `bcode workspace add PATH`.\n"
	}
	return "Workspace " + w.Name + "\n" + Table("REPOSITORY,ENABLED,PATH", w.Repos, func(r messages.Repository) (cells, under []string) {
		return []string{r.Name, YesOrNo(r.Enabled), r.Path}, nil
	})
}

func Workspaces(all messages.Workspaces) string {
	return Table("WORKSPACE,CURRENT,REPOSITORIES", all.All, func(w messages.Workspace) (cells, under []string) {
		var names []string
		for _, r := range w.Repos {
			names = append(names, r.Name)
		}
		return []string{w.Name, YesOrNo(w.Name == all.Current), List(names)}, nil
	})
}
