package rig

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Lend puts some of the machine's programs on the rig's PATH. Where a version
// manager stands in front of one, it takes the real one, which needs no home folder.
func (r *Rig) Lend(programs ...string) error {
	for _, name := range programs {
		path, err := exec.LookPath(name)
		if err != nil {
			return fmt.Errorf("there is no %s", name)
		}
		switch name {
		case "python3":
			path = strings.TrimSpace(Run(exec.Command(path, "-c", "import sys; print(sys.executable)")).Stdout)
		case "cargo", "rustc", "rustdoc":
			path = filepath.Join(strings.TrimSpace(Run(exec.Command("rustc", "--print", "sysroot")).Stdout), "bin", name)
		}
		if err := os.Symlink(path, filepath.Join(r.Bin, name)); err != nil && !os.IsExist(err) {
			return err
		}
	}
	return nil
}

// Toolchains are the programs that each language's presets need.
var Toolchains = map[string][]string{
	"go": {"go"}, "python": {"python3"}, "js": {"node", "npm"}, "rust": {"cargo", "rustc", "rustdoc", "cc", "ld"},
	"java": {"java", "javac", "mvn", "expr", "which"}, "c": {"cc", "as", "ld", "ar", "ranlib", "make", "cmake", "ctest"},
}

// Files are contents by path. An empty one is a file to delete.
type Files map[string]string

// Git runs git in dir, with an identity.
func (r *Rig) Git(dir string, args ...string) Result {
	cmd := r.Program("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir = dir
	return Run(cmd)
}

// Edit changes files in dir.
func (r *Rig) Edit(dir string, files Files) (err error) {
	for name, content := range files {
		path, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!/") {
			mode = 0o755
		}
		if content == "" {
			err = cmp.Or(err, os.RemoveAll(path))
		} else {
			err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode))
		}
	}
	return err
}

// Commit changes files in dir, commits all that is there, and returns the commit.
func (r *Rig) Commit(dir string, files Files) (string, error) {
	err := cmp.Or(r.Edit(dir, files), r.Git(dir, "add", "--all").Err(), r.Git(dir, "commit", "--quiet", "--allow-empty", "--message", "change").Err())
	return strings.TrimSpace(r.Git(dir, "rev-parse", "HEAD").Stdout), err
}
