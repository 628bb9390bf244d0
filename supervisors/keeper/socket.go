package keeper

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
)

// maxSocketPath fits the socket address of both Linux and macOS.
const maxSocketPath = 100

// withShortPath gives use a name for the socket that fits a socket address.
func withShortPath(socket string, use func(path string) error) error {
	if len(socket) <= maxSocketPath {
		return use(socket)
	}
	folder, name := filepath.Split(socket)
	if runtime.GOOS == "linux" {
		dir, err := os.Open(folder)
		if err != nil {
			return err
		}
		defer dir.Close()
		return use(filepath.Join("/proc/self/fd", strconv.Itoa(int(dir.Fd())), name))
	}
	short, err := os.MkdirTemp("/tmp", "bcode")
	if err != nil {
		return err
	}
	defer os.RemoveAll(short)
	if err := os.Symlink(folder, filepath.Join(short, "s")); err != nil {
		return err
	}
	return use(filepath.Join(short, "s", name))
}
