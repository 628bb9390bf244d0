// Package render words the daemon's state for people. The commands and the
// terminal views share it, and all that it returns is safe to print.
package render

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"bcode/messages"
)

// StatusCells gives row i of a tree: its name, state, pid, restarts, uptime, CPU, memory and note.
func StatusCells(tree []messages.Status, i int, now time.Time) []string {
	row := tree[i]
	pid, uptime, cpu, memory := "-", "-", "-", "-"
	if row.PID != 0 {
		pid, cpu, memory = strconv.Itoa(row.PID), fmt.Sprintf("%.1f%%", row.CPUPercent), humanize.IBytes(row.MemoryBytes)
	}
	if row.State == messages.Running {
		uptime = Span(now.Sub(row.Since))
	}
	return []string{branch(tree, i) + row.Name, string(row.State), pid, strconv.Itoa(row.Restarts), uptime, cpu, memory, note(row, now)}
}

func branch(tree []messages.Status, i int) string {
	switch {
	case tree[0].Name != messages.Keeper || i == 0:
		return ""
	case tree[i].Name == messages.Daemon:
		return "└─ "
	case i == len(tree)-1:
		return "   └─ "
	default:
		return "   ├─ "
	}
}

func note(row messages.Status, now time.Time) string {
	var parts []string
	if row.Activity != "" {
		parts = append(parts, messages.Brief(row.Activity, 80))
	}
	if row.RetryAt != nil {
		parts = append(parts, "next try in "+Span(row.RetryAt.Sub(now)))
	}
	if row.Queue > 0 {
		parts = append(parts, fmt.Sprintf("%d in queue", row.Queue))
	}
	return strings.Join(parts, ", ")
}

// Trouble gives the cause and the next step, or nothing for an actor that is well.
func Trouble(row messages.Status) []string {
	if row.Failure == "" {
		return nil
	}
	cause := fmt.Sprintf("%s: %s", row.Failure, row.Error)
	if row.State == messages.Running && row.Failure.IsCrash() {
		cause = "last failure: " + cause
	}
	return []string{messages.Clean(cause), "next: " + messages.Clean(row.Hint)}
}

// Tree lays out rows as a table, with any trouble under its row.
func Tree(tree []messages.Status, now time.Time) string {
	cells := [][]string{{"NAME", "STATE", "PID", "RESTARTS", "UPTIME", "CPU", "MEMORY", "NOTE"}}
	for i := range tree {
		cells = append(cells, StatusCells(tree, i, now))
	}
	var text strings.Builder
	for i, line := range Columns(cells) {
		text.WriteString(line + "\n")
		if i == 0 {
			continue
		}
		indent := strings.NewReplacer("├─", "│ ", "└─", "  ").Replace(branch(tree, i-1)) + "  "
		for _, trouble := range Trouble(tree[i-1]) {
			text.WriteString(indent + trouble + "\n")
		}
	}
	return text.String()
}
