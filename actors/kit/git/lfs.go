package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// lessTouchedLFS drops the Git LFS files that still hold what their pointers name. With
// its filter off, git takes one for changed as soon as its time is another.
func (g Git) lessTouchedLFS(ctx context.Context, dir string, changes []Difference) []Difference {
	if _, err := os.Stat(filepath.Join(CommonDir(dir), "lfs")); err != nil || len(changes) == 0 {
		return changes
	}
	var names strings.Builder
	ids := map[string]string{}
	for _, change := range changes {
		if change.Before.Mode == change.After.Mode {
			ids[change.Path] = change.Before.ID
			names.WriteString(change.Path + "\x00")
		}
	}
	// After an error here or below, the files count as changed.
	said, _ := g.Feed(ctx, dir, names.String(), "check-attr", "-z", "--stdin", "filter")
	var stored, objects []string
	for fields := range slices.Chunk(strings.Split(said, "\x00"), 3) {
		if len(fields) == 3 && fields[2] == "lfs" {
			stored, objects = append(stored, fields[0]), append(objects, ids[fields[0]])
		}
	}
	pointers, _ := g.Blobs(ctx, dir, objects)
	same := map[string]bool{}
	for i, pointer := range pointers {
		same[stored[i]] = isNamedBy(pointer, filepath.Join(dir, stored[i]))
	}
	return slices.DeleteFunc(changes, func(change Difference) bool { return same[change.Path] })
}

func isNamedBy(pointer, path string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || !strings.Contains(pointer, fmt.Sprintf("\nsize %d\n", info.Size())) {
		return false
	}
	sum := sha256.New()
	_, err = io.CopyN(sum, file, info.Size())
	return err == nil && strings.Contains(pointer, fmt.Sprintf("\noid sha256:%x\n", sum.Sum(nil)))
}
