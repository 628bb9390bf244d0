package rig

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"bcode/hw"
)

// Family is a process of the table and all that descend from it.
func Family(table []hw.Process, root int) []hw.Process {
	family := slices.DeleteFunc(slices.Clone(table), func(p hw.Process) bool { return p.PID != root })
	for i := 0; i < len(family); i++ {
		for _, p := range table {
			if p.Parent == family[i].PID {
				family = append(family, p)
			}
		}
	}
	return family
}

// PSS sums the proportional set sizes of processes, in MiB.
func PSS(pids ...int) (total float64, err error) {
	for _, pid := range pids {
		rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		if err != nil {
			return 0, err
		}
		var kib float64
		_, figure, _ := strings.Cut(string(rollup), "\nPss:")
		if _, err := fmt.Sscan(figure, &kib); err != nil {
			return 0, err
		}
		total += kib / 1024
	}
	return total, nil
}
