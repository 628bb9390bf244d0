package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Exclude keeps a path within the checkout at root out of `git status`, without
// touching a tracked file. A path elsewhere needs nothing.
func Exclude(root, path string) error {
	inside, err := filepath.Rel(root, path)
	if err != nil || !filepath.IsLocal(inside) {
		return nil
	}
	if strings.HasPrefix(inside, ".worktrees/") {
		inside = ".worktrees"
	}
	rule := "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?").Replace(inside) + "/"
	list := filepath.Join(CommonDir(root), "info", "exclude")
	if rules, _ := os.ReadFile(list); slices.Contains(strings.Split(string(rules), "\n"), rule) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(list), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(list, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "\n%s\n", rule)
	return errors.Join(err, file.Close())
}
