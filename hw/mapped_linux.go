package hw

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// BoundMappedFiles has the kernel take back this process's pages of the files in dir, as far as they exceed limit.
func BoundMappedFiles(dir string, limit uint64) {
	dir, _ = filepath.EvalSymlinks(dir)
	mappings, _ := os.ReadFile("/proc/self/smaps") // without it, the pages only stay
	var start, end uintptr
	var kept uint64
	for line := range strings.Lines(string(mappings)) {
		if dir != "" && strings.Contains(line, " "+dir+"/") {
			_, _ = fmt.Sscanf(line, "%x-%x", &start, &end)
		} else if size, ok := strings.CutPrefix(line, "Rss:"); ok && start < end {
			var kib uint64
			if _, _ = fmt.Sscan(size, &kib); kept+kib<<10 <= limit {
				kept += kib << 10
			} else {
				// The range may be another mapping's by now, which this advice, unlike MADV_DONTNEED, cannot harm.
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_PAGEOUT)
			}
			start, end = 0, 0
		}
	}
}
