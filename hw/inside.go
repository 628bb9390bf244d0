package hw

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Inside measures a Linux sandbox through its root folder: its processes, and their
// memory with the files in the given tmpfs folders. Up to memoryLimit the figure may
// count shared pages twice, which is much cheaper. Beyond processLimit it is 0.
func Inside(root string, tmpfs []string, processLimit int, memoryLimit uint64) (processes int, memory uint64) {
	// Until the sandbox is set up, its root is still the machine's.
	if ours, _ := os.Readlink(root + "/proc/self"); ours != "" {
		return 0, 0
	}
	folders, _ := filepath.Glob(root + "/proc/[0-9]*") // the pattern is ours
	if len(folders) > processLimit {
		return len(folders), 0
	}
	for _, folder := range tmpfs {
		var disk unix.Statfs_t
		if unix.Statfs(root+folder, &disk) == nil {
			memory += (disk.Blocks - disk.Bfree) * uint64(disk.Bsize)
		}
	}
	total := func(file, after string, unit int) (sum uint64) {
		for _, folder := range folders {
			content, _ := os.ReadFile(folder + file) // it may have ended
			_, figure, _ := strings.Cut(string(content), after)
			var count uint64
			_, _ = fmt.Sscan(figure, &count)
			sum += count * uint64(unit)
		}
		return memory + sum
	}
	if rough := total("/statm", " ", os.Getpagesize()); rough <= memoryLimit {
		return len(folders), rough
	}
	return len(folders), total("/smaps_rollup", "\nPss:", 1<<10)
}
