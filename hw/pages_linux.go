package hw

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ShedProgramPages unmaps the parts of this program's file that are in memory.
// The providers' SDKs touch some 20 MiB as they initialise, which a process that
// lives for weeks would otherwise hold. What it needs comes back on use.
func ShedProgramPages() {
	program, _ := os.Executable()
	mappings, _ := os.ReadFile("/proc/self/smaps") // without it, the pages only stay
	var start, end uintptr
	for line := range strings.Lines(string(mappings)) {
		if strings.HasSuffix(line, " "+program+"\n") && !strings.Contains(line, " rw") {
			_, _ = fmt.Sscanf(line, "%x-%x", &start, &end)
		} else if size, ok := strings.CutPrefix(line, "Anonymous:"); ok {
			// A mapping with anonymous pages holds relocations, which would be lost.
			if start < end && strings.TrimSpace(size) == "0 kB" {
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
			}
			start, end = 0, 0
		}
	}
}
