package store

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"bcode/messages"
)

const memTableSize = 4 << 20

// Reserve is the free space that bcode leaves alone. Badger writes through mapped
// files, so a full disk would kill the daemon, and it merges tables on its own time.
// Until the old ones go, a merge holds up to a dozen memtables' worth, and two may run at once.
const Reserve = 24 * memTableSize

// CheckSpace returns a DiskFull error unless dir's disk has room for size bytes
// beyond the reserve.
func CheckSpace(dir string, size int) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return fmt.Errorf("cannot measure the free space in %s: %w", dir, err)
	}
	free, need := disk.Bavail*uint64(disk.Bsize), uint64(Reserve+size)
	if free < need {
		return messages.Errorf(messages.DiskFull, "cannot write: the disk of %s is full (%s free, %s needed); free some space and bcode carries on by itself",
			dir, humanize.IBytes(free), humanize.IBytes(need))
	}
	return nil
}
