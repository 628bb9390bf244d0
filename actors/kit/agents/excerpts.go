package agents

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// showFiles shares room among the named files. It reads nothing outside the
// repository, and says what it leaves out.
func showFiles(repo string, names []string, room int) string {
	root, err := os.OpenRoot(repo)
	if err != nil {
		return ""
	}
	defer root.Close()
	var shown strings.Builder
	for i, name := range names {
		if inside, err := filepath.Rel(repo, name); err == nil {
			name = inside
		}
		share := (room - shown.Len()) / (len(names) - i)
		if share < len(name) && i > 0 {
			fmt.Fprintf(&shown, "[%d more files do not fit.]\n\n", len(names)-i)
			break
		}
		fmt.Fprintf(&shown, "File %s:\n```\n%s\n```\n\n", name, excerpt(root, name, share))
	}
	return shown.String()
}

func excerpt(root *os.Root, name string, limit int) string {
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return "[There is no such file in the repository.]"
	}
	file, err := root.Open(name)
	if err != nil {
		return "[It cannot be read.]"
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, int64(limit)+1)) // what was read is still worth showing
	switch {
	case bytes.IndexByte(content, 0) >= 0:
		return "[It is not text.]"
	case len(content) > limit:
		content = append(content[:limit], "\n[The rest does not fit.]"...)
	}
	return strings.ToValidUTF8(string(content), "")
}
