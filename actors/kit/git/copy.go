package git

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Copy makes dest a throw-away worktree of root: its history, and its files as
// they are now, less the ignored ones and the top-level names in omit. It borrows
// root's objects and writes nothing there, so deleting dest is all the clean-up.
func (g Git) Copy(ctx context.Context, root, dest string, omit []string) error {
	if _, err := g.Run(ctx, root, "clone", "--quiet", "--shared", "--no-checkout", "--origin", "origin", "--", root, dest); err != nil {
		return err
	}
	for _, args := range [][]string{{"config", "remote.origin.pushurl", os.DevNull}, {"reset", "--quiet"}} {
		if _, err := g.Run(ctx, dest, args...); err != nil {
			return err
		}
	}
	listed, err := g.List(ctx, root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	// The root keeps a link in the repository from leading a write out of dest.
	target, err := os.OpenRoot(dest)
	if err != nil {
		return err
	}
	defer target.Close()
	for _, name := range slices.Compact(listed) {
		top, _, _ := strings.Cut(name, "/")
		if slices.ContainsFunc(omit, func(omitted string) bool { return strings.EqualFold(omitted, top) }) {
			continue
		}
		if err := errors.Join(ctx.Err(), copyFile(filepath.Join(root, name), target, name)); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(source string, target *os.Root, name string) error {
	info, err := os.Lstat(source)
	if err != nil {
		return nil // tracked, and since deleted
	}
	if err := target.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	if info.Mode().Type() == fs.ModeSymlink {
		link, err := os.Readlink(source)
		if err != nil || !filepath.IsLocal(filepath.Join(filepath.Dir(name), link)) {
			return err // a link that leads out could lead back to the checkout
		}
		return target.Symlink(link, name)
	}
	if !info.Mode().IsRegular() {
		return nil
	}
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := target.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
