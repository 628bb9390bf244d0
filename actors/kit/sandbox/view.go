package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bcode/actors/kit/git"
	"bcode/actors/kit/lazy"
	"bcode/actors/kit/leaks"
	"bcode/messages"
)

const mostMasks = 500

// GitView makes dir a git folder at commit, for bcode's own copy of a tree, and returns
// the mounts that show it to commands in the tree at at. They see checkout's history,
// unless that holds secrets, and never its settings, in which a remote may have a token.
func GitView(dir, at, checkout, commit string, hasSecrets bool) ([]Mount, error) {
	const sha256Length = 64
	inside, history := filepath.Join(ownFolder, "git", filepath.Base(dir)), filepath.Join(ownFolder, "objects", filepath.Base(dir))
	settings := "[core]\nrepositoryformatversion = 1\n"
	if len(commit) == sha256Length {
		settings += "[extensions]\nobjectformat = sha256\n"
	}
	err := cmp.Or(os.MkdirAll(filepath.Join(dir, "refs"), 0o700), os.MkdirAll(filepath.Join(dir, "objects/info"), 0o700))
	shallow, _ := os.ReadFile(filepath.Join(git.CommonDir(checkout), "shallow"))
	for name, content := range map[string]string{
		"HEAD": commit + "\n", "config": settings, "pointer": "gitdir: " + inside + "\n", "objects/info/alternates": history + "\n", "shallow": string(shallow),
	} {
		err = cmp.Or(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	mounts := []Mount{{From: filepath.Join(dir, "pointer"), To: filepath.Join(at, ".git")}}
	if hasSecrets {
		return mounts, err
	}
	return append(mounts, Mount{From: dir, To: inside}, Mount{From: filepath.Join(git.CommonDir(checkout), "objects"), To: history}), err
}

// Blank empties secret files in a copy that commands can write to. A mount over
// them would not do there: moving their folder would leave them bare for the next command.
func Blank(tree string, secrets []string) error {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range secrets {
		if info, err := root.Lstat(name); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			if err := root.WriteFile(name, nil, 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

// Masks hides the secret files and the history of a checkout that is shown read-only.
func Masks(checkout string) (masks []Mount, err error) {
	err = filepath.WalkDir(checkout, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, checkout+"/")
		switch {
		case err != nil || path == checkout:
		case entry.IsDir() && (entry.Name() == ".git" || leaks.IsSecretPath(entry.Name()+"/any.go")):
			masks = append(masks, Mount{To: path})
			return fs.SkipDir
		case entry.IsDir() && (entry.Name() == "vendor" || slices.Contains(Installed, entry.Name())):
			return fs.SkipDir
		case entry.Type().IsRegular() && leaks.IsSecretPath(name):
			masks = append(masks, Mount{From: os.DevNull, To: path})
		}
		if len(masks) > mostMasks {
			return messages.Fail(messages.Rejected, "%s has over %d secret files to hide", checkout, mostMasks)
		}
		return nil
	})
	return masks, err
}

var submodulePath = lazy.Regexp(`(?m)^\s*path\s*=\s*(.*?)\s*$`)

// Submodules returns what lends a checkout's submodules to a copy, and names those that it does not have.
func Submodules(checkout, gitmodules string) (lent []Mount, missing []string) {
	for _, m := range submodulePath().FindAllStringSubmatch(gitmodules, -1) {
		dir := filepath.Join(checkout, m[1])
		masks, err := Masks(dir)
		if err != nil || !filepath.IsLocal(m[1]) || dir == checkout || !git.Exists(dir) {
			missing = append(missing, m[1])
			continue
		}
		lent = slices.Concat(lent, []Mount{{From: dir, To: dir}}, masks)
	}
	return lent, missing
}
